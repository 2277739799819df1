BEGIN TRANSACTION;
CREATE TABLE koog_entries (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (session, seq)
);
INSERT INTO "koog_entries" VALUES(1,1,'{"v":1,"seq":1,"run":"7b6a7f50f763e43d","path":"","type":"metadata","time":1798225008.113211,"data":{"set":{"tenant":"acme"}}}');
INSERT INTO "koog_entries" VALUES(1,2,'{"v":1,"seq":2,"run":"7b6a7f50f763e43d","path":"","type":"run.start","time":1798225008.113343,"data":{"model":"mock:m","window":null,"input":{"role":"user","parts":[{"type":"text","text":"Refund 1."},{"type":"attachment","media_type":"image/png","data":"iVBORw=="}]},"strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(1,3,'{"v":1,"seq":3,"run":"7b6a7f50f763e43d","path":"/work#1","type":"node","time":1798225008.116571,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,4,'{"v":1,"seq":4,"run":"7b6a7f50f763e43d","path":"/work#1/1","type":"step","time":1798225008.118564,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,5,'{"v":1,"seq":5,"run":"7b6a7f50f763e43d","path":"/work#1/2","type":"failed","time":1798225008.120294,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,6,'{"v":1,"seq":6,"run":"7b6a7f50f763e43d","path":"/work#1/3","type":"tool.call","time":1798225008.120317,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,7,'{"v":1,"seq":7,"run":"7b6a7f50f763e43d","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798225008.120487,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,8,'{"v":1,"seq":8,"run":"7b6a7f50f763e43d","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798225008.122152,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,9,'{"v":1,"seq":9,"run":"7b6a7f50f763e43d","path":"/work#1/4","type":"message","time":1798225008.123557,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,10,'{"v":1,"seq":10,"run":"7b6a7f50f763e43d","path":"/work#1/5","type":"model","time":1798225008.125241,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_aa0fdccb453378d0088c","tool":"refund","arguments":{"order":1}}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO "koog_entries" VALUES(1,11,'{"v":1,"seq":11,"run":"7b6a7f50f763e43d","path":"/work#1/call:call_aa0fdccb453378d0088c","type":"tool.paused","time":1798225008.126693,"data":{"id":"call_aa0fdccb453378d0088c","tool":"refund","arguments":{"order":1},"kind":"approval","prompt":"Run refund with {\"order\": 1}?"}}');
INSERT INTO "koog_entries" VALUES(1,12,'{"v":1,"seq":12,"run":"7b6a7f50f763e43d","path":"","type":"run.end","time":1798225008.126919,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(1,13,'{"v":1,"seq":13,"run":"7b6a7f50f763e43d","path":"","type":"run.resume","time":1798225008.131006,"data":{"model":"mock:m","window":null}}');
INSERT INTO "koog_entries" VALUES(1,14,'{"v":1,"seq":14,"run":"7b6a7f50f763e43d","path":"","type":"decision","time":1798225008.13103,"data":{"id":"call_aa0fdccb453378d0088c","decision":{"approve":true}}}');
INSERT INTO "koog_entries" VALUES(1,15,'{"v":1,"seq":15,"run":"7b6a7f50f763e43d","path":"/work#1/call:call_aa0fdccb453378d0088c","type":"tool.start","time":1798225008.133847,"data":{"id":"call_aa0fdccb453378d0088c","tool":"refund"}}');
INSERT INTO "koog_entries" VALUES(1,16,'{"v":1,"seq":16,"run":"7b6a7f50f763e43d","path":"/work#1/call:call_aa0fdccb453378d0088c","type":"tool.result","time":1798225008.135436,"data":{"result":{"type":"result","id":"call_aa0fdccb453378d0088c","tool":"refund","output":"refunded 1"}}}');
INSERT INTO "koog_entries" VALUES(1,17,'{"v":1,"seq":17,"run":"7b6a7f50f763e43d","path":"/work#1/6","type":"model","time":1798225008.136817,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}],"finish_reason":"stop","usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"},"seconds":0.0}}');
INSERT INTO "koog_entries" VALUES(1,18,'{"v":1,"seq":18,"run":"7b6a7f50f763e43d","path":"/__finish__#1","type":"node","time":1798225008.13777,"data":{"set":{"ticket":7},"value":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(1,19,'{"v":1,"seq":19,"run":"7b6a7f50f763e43d","path":"","type":"run.end","time":1798225008.138651,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(1,20,'{"v":1,"seq":20,"run":"2366bd995e2dd00a","path":"","type":"run.start","time":1798225008.142384,"data":{"model":"mock:m","window":null,"input":"Something refused.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(1,21,'{"v":1,"seq":21,"run":"2366bd995e2dd00a","path":"/work#1","type":"node","time":1798225008.143566,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,22,'{"v":1,"seq":22,"run":"2366bd995e2dd00a","path":"/work#1/1","type":"step","time":1798225008.145019,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,23,'{"v":1,"seq":23,"run":"2366bd995e2dd00a","path":"/work#1/2","type":"failed","time":1798225008.14643,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,24,'{"v":1,"seq":24,"run":"2366bd995e2dd00a","path":"/work#1/3","type":"tool.call","time":1798225008.146446,"data":{"id":"call_58c47d96c8c72b5b32d5","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,25,'{"v":1,"seq":25,"run":"2366bd995e2dd00a","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.start","time":1798225008.146607,"data":{"id":"call_58c47d96c8c72b5b32d5","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,26,'{"v":1,"seq":26,"run":"2366bd995e2dd00a","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.result","time":1798225008.14823,"data":{"result":{"type":"result","id":"call_58c47d96c8c72b5b32d5","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,27,'{"v":1,"seq":27,"run":"2366bd995e2dd00a","path":"/work#1/4","type":"message","time":1798225008.149271,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,28,'{"v":1,"seq":28,"run":"2366bd995e2dd00a","path":"/work#1/5","type":"model.discarded","time":1798225008.150473,"data":{"message":{"role":"assistant","parts":[],"finish_reason":"refusal","usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(1,29,'{"v":1,"seq":29,"run":"2366bd995e2dd00a","path":"","type":"retract","time":1798225008.150587,"data":{}}');
INSERT INTO "koog_entries" VALUES(1,30,'{"v":1,"seq":30,"run":"2366bd995e2dd00a","path":"","type":"run.end","time":1798225008.150636,"data":{"status":"failed","error":"mock:m gave no answer (refusal). Rephrase the request."}}');
INSERT INTO "koog_entries" VALUES(1,31,'{"v":1,"seq":31,"run":"f1b201dcd3ac5d5f","path":"","type":"run.start","time":1798225008.155099,"data":{"model":"mock:m","window":null,"input":"Refund 2.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(1,32,'{"v":1,"seq":32,"run":"f1b201dcd3ac5d5f","path":"/work#1","type":"node","time":1798225008.156587,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,33,'{"v":1,"seq":33,"run":"f1b201dcd3ac5d5f","path":"/work#1/1","type":"step","time":1798225008.158148,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,34,'{"v":1,"seq":34,"run":"f1b201dcd3ac5d5f","path":"/work#1/2","type":"failed","time":1798225008.159869,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,35,'{"v":1,"seq":35,"run":"f1b201dcd3ac5d5f","path":"/work#1/3","type":"tool.call","time":1798225008.159887,"data":{"id":"call_69139ca078b33370a0a6","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,36,'{"v":1,"seq":36,"run":"f1b201dcd3ac5d5f","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.start","time":1798225008.160057,"data":{"id":"call_69139ca078b33370a0a6","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,37,'{"v":1,"seq":37,"run":"f1b201dcd3ac5d5f","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.result","time":1798225008.161705,"data":{"result":{"type":"result","id":"call_69139ca078b33370a0a6","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,38,'{"v":1,"seq":38,"run":"f1b201dcd3ac5d5f","path":"/work#1/4","type":"message","time":1798225008.162923,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,39,'{"v":1,"seq":39,"run":"f1b201dcd3ac5d5f","path":"/work#1/5","type":"model","time":1798225008.164533,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_854aba0161a2f2ce8305","tool":"refund","arguments":{"order":2}}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO "koog_entries" VALUES(1,40,'{"v":1,"seq":40,"run":"f1b201dcd3ac5d5f","path":"/work#1/call:call_854aba0161a2f2ce8305","type":"tool.paused","time":1798225008.165882,"data":{"id":"call_854aba0161a2f2ce8305","tool":"refund","arguments":{"order":2},"kind":"approval","prompt":"Run refund with {\"order\": 2}?"}}');
INSERT INTO "koog_entries" VALUES(1,41,'{"v":1,"seq":41,"run":"f1b201dcd3ac5d5f","path":"","type":"run.end","time":1798225008.166072,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(1,42,'{"v":1,"seq":42,"run":"0876e081d4da8279","path":"","type":"tool.closed","time":1798225008.171768,"data":{"result":{"type":"result","id":"call_854aba0161a2f2ce8305","tool":"refund","output":"This call was not run.","outcome":"not_run"}}}');
INSERT INTO "koog_entries" VALUES(1,43,'{"v":1,"seq":43,"run":"0876e081d4da8279","path":"","type":"run.start","time":1798225008.171792,"data":{"model":"mock:m","window":null,"input":"Leave it.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(1,44,'{"v":1,"seq":44,"run":"0876e081d4da8279","path":"/work#1","type":"node","time":1798225008.173115,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,45,'{"v":1,"seq":45,"run":"0876e081d4da8279","path":"/work#1/1","type":"step","time":1798225008.174649,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,46,'{"v":1,"seq":46,"run":"0876e081d4da8279","path":"/work#1/2","type":"failed","time":1798225008.176263,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,47,'{"v":1,"seq":47,"run":"0876e081d4da8279","path":"/work#1/3","type":"tool.call","time":1798225008.17628,"data":{"id":"call_b7114fa72579080289cf","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,48,'{"v":1,"seq":48,"run":"0876e081d4da8279","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.start","time":1798225008.176414,"data":{"id":"call_b7114fa72579080289cf","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,49,'{"v":1,"seq":49,"run":"0876e081d4da8279","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.result","time":1798225008.177973,"data":{"result":{"type":"result","id":"call_b7114fa72579080289cf","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,50,'{"v":1,"seq":50,"run":"0876e081d4da8279","path":"/work#1/4","type":"message","time":1798225008.179152,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,51,'{"v":1,"seq":51,"run":"0876e081d4da8279","path":"/work#1/5","type":"model","time":1798225008.180719,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Left."}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO "koog_entries" VALUES(1,52,'{"v":1,"seq":52,"run":"0876e081d4da8279","path":"/__finish__#1","type":"node","time":1798225008.181863,"data":{"set":{"ticket":7},"value":{"message":8}}}');
INSERT INTO "koog_entries" VALUES(1,53,'{"v":1,"seq":53,"run":"0876e081d4da8279","path":"","type":"run.end","time":1798225008.18294,"data":{"status":"completed","answer":{"message":8}}}');
INSERT INTO "koog_entries" VALUES(1,54,'{"v":1,"seq":54,"run":"c31f2bb697cedc4d","path":"","type":"edit","time":1798225008.188437,"data":{}}');
INSERT INTO "koog_entries" VALUES(2,1,'{"v":1,"seq":1,"run":"","path":"","type":"metadata","time":1798225008.192334,"data":{"set":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"}}}');
INSERT INTO "koog_entries" VALUES(2,2,'{"v":1,"seq":2,"run":"7b6a7f50f763e43d","path":"","type":"model.discarded","time":1798225008.192408,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,3,'{"v":1,"seq":3,"run":"7b6a7f50f763e43d","path":"","type":"model.discarded","time":1798225008.192445,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,4,'{"v":1,"seq":4,"run":"2366bd995e2dd00a","path":"","type":"model.discarded","time":1798225008.192472,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,5,'{"v":1,"seq":5,"run":"f1b201dcd3ac5d5f","path":"","type":"model.discarded","time":1798225008.192494,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,6,'{"v":1,"seq":6,"run":"0876e081d4da8279","path":"","type":"model.discarded","time":1798225008.192522,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,7,'{"v":1,"seq":7,"run":"","path":"","type":"replace","time":1798225008.192529,"data":{"messages":[{"role":"user","parts":[{"type":"text","text":"A summary."}]}]}}');
INSERT INTO "koog_entries" VALUES(1,55,'{"v":1,"seq":55,"run":"c31f2bb697cedc4d","path":"","type":"redirect","time":1798225008.194216,"data":{"to":"old~2b4f73a4201113f7"}}');
INSERT INTO "koog_entries" VALUES(3,1,'{"v":1,"seq":1,"run":"18475fdeb7eac24b","path":"","type":"run.start","time":1798225008.197363,"data":{"model":"mock:m","window":null,"input":"Text with \u0000 and \ud800.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(3,2,'{"v":1,"seq":2,"run":"18475fdeb7eac24b","path":"/work#1","type":"node","time":1798225008.198775,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(3,3,'{"v":1,"seq":3,"run":"18475fdeb7eac24b","path":"/work#1/1","type":"step","time":1798225008.200493,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(3,4,'{"v":1,"seq":4,"run":"18475fdeb7eac24b","path":"/work#1/2","type":"failed","time":1798225008.202254,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(3,5,'{"v":1,"seq":5,"run":"18475fdeb7eac24b","path":"/work#1/3","type":"tool.call","time":1798225008.202274,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(3,6,'{"v":1,"seq":6,"run":"18475fdeb7eac24b","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798225008.202424,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(3,7,'{"v":1,"seq":7,"run":"18475fdeb7eac24b","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798225008.204389,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(3,8,'{"v":1,"seq":8,"run":"18475fdeb7eac24b","path":"/work#1/4","type":"message","time":1798225008.205826,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(3,9,'{"v":1,"seq":9,"run":"18475fdeb7eac24b","path":"/work#1/5","type":"model","time":1798225008.207572,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}],"model":"mock:m"},"seconds":0.002}}');
INSERT INTO "koog_entries" VALUES(3,10,'{"v":1,"seq":10,"run":"18475fdeb7eac24b","path":"/__finish__#1","type":"node","time":1798225008.208884,"data":{"set":{"ticket":7},"value":{"message":1}}}');
INSERT INTO "koog_entries" VALUES(3,11,'{"v":1,"seq":11,"run":"18475fdeb7eac24b","path":"","type":"run.end","time":1798225008.210104,"data":{"status":"completed","answer":{"message":1}}}');
INSERT INTO "koog_entries" VALUES(4,1,'{"v":1,"seq":1,"run":"1501b537507dde94","path":"","type":"run.start","time":1798225008.213258,"data":{"model":"mock:m","window":null,"input":"Refund 3.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":"r1"}}');
INSERT INTO "koog_entries" VALUES(4,2,'{"v":1,"seq":2,"run":"1501b537507dde94","path":"/work#1","type":"node","time":1798225008.214624,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(4,3,'{"v":1,"seq":3,"run":"1501b537507dde94","path":"/work#1/1","type":"step","time":1798225008.216141,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(4,4,'{"v":1,"seq":4,"run":"1501b537507dde94","path":"/work#1/2","type":"failed","time":1798225008.217862,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(4,5,'{"v":1,"seq":5,"run":"1501b537507dde94","path":"/work#1/3","type":"tool.call","time":1798225008.21788,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(4,6,'{"v":1,"seq":6,"run":"1501b537507dde94","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798225008.218001,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(4,7,'{"v":1,"seq":7,"run":"1501b537507dde94","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798225008.219709,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(4,8,'{"v":1,"seq":8,"run":"1501b537507dde94","path":"/work#1/4","type":"message","time":1798225008.221157,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(4,9,'{"v":1,"seq":9,"run":"1501b537507dde94","path":"/work#1/5","type":"model","time":1798225008.222733,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_c2aebb4165cf79731e74","tool":"refund","arguments":{"order":3}}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO "koog_entries" VALUES(4,10,'{"v":1,"seq":10,"run":"1501b537507dde94","path":"/work#1/call:call_c2aebb4165cf79731e74","type":"tool.paused","time":1798225008.224279,"data":{"id":"call_c2aebb4165cf79731e74","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}}');
INSERT INTO "koog_entries" VALUES(4,11,'{"v":1,"seq":11,"run":"1501b537507dde94","path":"","type":"run.end","time":1798225008.224485,"data":{"status":"paused"}}');
CREATE TABLE koog_schema (component TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO "koog_schema" VALUES('sessions',1);
CREATE TABLE koog_sessions (
    number INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    token INTEGER NOT NULL,
    entries INTEGER NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL
);
INSERT INTO "koog_sessions" VALUES(1,X'6F6C64',1798225008185181,55,1.79822500811321091653e+09,1.79822500819421601291e+09);
INSERT INTO "koog_sessions" VALUES(2,X'6F6C647E32623466373361343230313131336637',1798225008191652,7,1.79822500819233393673e+09,1.7982250081925289631e+09);
INSERT INTO "koog_sessions" VALUES(3,X'6F6464200020EDA080206964',1798225008196684,11,1.79822500819736289974e+09,1.79822500821010398865e+09);
INSERT INTO "koog_sessions" VALUES(4,X'706175736564',1798225008212585,11,1.7982250082132580281e+09,1.79822500822448492052e+09);
COMMIT;
