BEGIN TRANSACTION;
CREATE TABLE koog_entries (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (session, seq)
);
INSERT INTO "koog_entries" VALUES(1,1,'{"v":1,"seq":1,"run":"4657af8a12b31305","path":"","type":"metadata","time":1798219173.889121,"data":{"set":{"tenant":"acme"}}}');
INSERT INTO "koog_entries" VALUES(1,2,'{"v":1,"seq":2,"run":"4657af8a12b31305","path":"","type":"run.start","time":1798219173.889235,"data":{"model":"mock:m","window":null,"input":{"role":"user","parts":[{"type":"text","text":"Refund 1."},{"type":"attachment","media_type":"image/png","data":"iVBORw=="}]},"strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(1,3,'{"v":1,"seq":3,"run":"4657af8a12b31305","path":"/work#1","type":"node","time":1798219173.899966,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,4,'{"v":1,"seq":4,"run":"4657af8a12b31305","path":"/work#1/1","type":"step","time":1798219173.90807,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,5,'{"v":1,"seq":5,"run":"4657af8a12b31305","path":"/work#1/2","type":"message","time":1798219173.915946,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,6,'{"v":1,"seq":6,"run":"4657af8a12b31305","path":"/work#1/3","type":"model","time":1798219173.921422,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_2fd83cbd56d10d1ef76f","tool":"refund","arguments":{"order":1}}],"model":"mock:m"},"seconds":0.005}}');
INSERT INTO "koog_entries" VALUES(1,7,'{"v":1,"seq":7,"run":"4657af8a12b31305","path":"/work#1/call:call_2fd83cbd56d10d1ef76f","type":"tool.paused","time":1798219173.924039,"data":{"id":"call_2fd83cbd56d10d1ef76f","tool":"refund","arguments":{"order":1},"kind":"approval","prompt":"Run refund with {\"order\": 1}?"}}');
INSERT INTO "koog_entries" VALUES(1,8,'{"v":1,"seq":8,"run":"4657af8a12b31305","path":"","type":"run.end","time":1798219173.924139,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(1,9,'{"v":1,"seq":9,"run":"4657af8a12b31305","path":"","type":"run.resume","time":1798219173.930118,"data":{"model":"mock:m","window":null}}');
INSERT INTO "koog_entries" VALUES(1,10,'{"v":1,"seq":10,"run":"4657af8a12b31305","path":"","type":"decision","time":1798219173.930129,"data":{"id":"call_2fd83cbd56d10d1ef76f","decision":{"approve":true}}}');
INSERT INTO "koog_entries" VALUES(1,11,'{"v":1,"seq":11,"run":"4657af8a12b31305","path":"/work#1/call:call_2fd83cbd56d10d1ef76f","type":"tool.start","time":1798219173.936131,"data":{"id":"call_2fd83cbd56d10d1ef76f","tool":"refund"}}');
INSERT INTO "koog_entries" VALUES(1,12,'{"v":1,"seq":12,"run":"4657af8a12b31305","path":"/work#1/call:call_2fd83cbd56d10d1ef76f","type":"tool.result","time":1798219173.940293,"data":{"result":{"type":"result","id":"call_2fd83cbd56d10d1ef76f","tool":"refund","output":"refunded 1"}}}');
INSERT INTO "koog_entries" VALUES(1,13,'{"v":1,"seq":13,"run":"4657af8a12b31305","path":"/work#1/4","type":"model","time":1798219173.944054,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}],"finish_reason":"stop","usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"},"seconds":0.0}}');
INSERT INTO "koog_entries" VALUES(1,14,'{"v":1,"seq":14,"run":"4657af8a12b31305","path":"/__finish__#1","type":"node","time":1798219173.947886,"data":{"set":{"ticket":7},"value":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(1,15,'{"v":1,"seq":15,"run":"4657af8a12b31305","path":"","type":"run.end","time":1798219173.951898,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(1,16,'{"v":1,"seq":16,"run":"a5d20dd667871478","path":"","type":"run.start","time":1798219173.957346,"data":{"model":"mock:m","window":null,"input":"Something refused.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(1,17,'{"v":1,"seq":17,"run":"a5d20dd667871478","path":"/work#1","type":"node","time":1798219173.959837,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,18,'{"v":1,"seq":18,"run":"a5d20dd667871478","path":"/work#1/1","type":"step","time":1798219173.968116,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,19,'{"v":1,"seq":19,"run":"a5d20dd667871478","path":"/work#1/2","type":"message","time":1798219173.971918,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,20,'{"v":1,"seq":20,"run":"a5d20dd667871478","path":"/work#1/3","type":"model.discarded","time":1798219173.975975,"data":{"message":{"role":"assistant","parts":[],"finish_reason":"refusal","usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(1,21,'{"v":1,"seq":21,"run":"a5d20dd667871478","path":"","type":"retract","time":1798219173.97603,"data":{}}');
INSERT INTO "koog_entries" VALUES(1,22,'{"v":1,"seq":22,"run":"a5d20dd667871478","path":"","type":"run.end","time":1798219173.97604,"data":{"status":"failed","error":"mock:m gave no answer (refusal). Rephrase the request."}}');
INSERT INTO "koog_entries" VALUES(1,23,'{"v":1,"seq":23,"run":"2b2556acecd308d7","path":"","type":"run.start","time":1798219173.981142,"data":{"model":"mock:m","window":null,"input":"Refund 2.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(1,24,'{"v":1,"seq":24,"run":"2b2556acecd308d7","path":"/work#1","type":"node","time":1798219173.983847,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,25,'{"v":1,"seq":25,"run":"2b2556acecd308d7","path":"/work#1/1","type":"step","time":1798219173.988348,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,26,'{"v":1,"seq":26,"run":"2b2556acecd308d7","path":"/work#1/2","type":"message","time":1798219173.991991,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,27,'{"v":1,"seq":27,"run":"2b2556acecd308d7","path":"/work#1/3","type":"model","time":1798219173.996103,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_d3e6d56c00e66b18c207","tool":"refund","arguments":{"order":2}}],"model":"mock:m"},"seconds":0.004}}');
INSERT INTO "koog_entries" VALUES(1,28,'{"v":1,"seq":28,"run":"2b2556acecd308d7","path":"/work#1/call:call_d3e6d56c00e66b18c207","type":"tool.paused","time":1798219174.000164,"data":{"id":"call_d3e6d56c00e66b18c207","tool":"refund","arguments":{"order":2},"kind":"approval","prompt":"Run refund with {\"order\": 2}?"}}');
INSERT INTO "koog_entries" VALUES(1,29,'{"v":1,"seq":29,"run":"2b2556acecd308d7","path":"","type":"run.end","time":1798219174.000279,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(1,30,'{"v":1,"seq":30,"run":"0d311a9de0e5db7f","path":"","type":"tool.closed","time":1798219174.006113,"data":{"result":{"type":"result","id":"call_d3e6d56c00e66b18c207","tool":"refund","output":"This call was not run.","outcome":"not_run"}}}');
INSERT INTO "koog_entries" VALUES(1,31,'{"v":1,"seq":31,"run":"0d311a9de0e5db7f","path":"","type":"run.start","time":1798219174.006129,"data":{"model":"mock:m","window":null,"input":"Leave it.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(1,32,'{"v":1,"seq":32,"run":"0d311a9de0e5db7f","path":"/work#1","type":"node","time":1798219174.007471,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,33,'{"v":1,"seq":33,"run":"0d311a9de0e5db7f","path":"/work#1/1","type":"step","time":1798219174.015922,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,34,'{"v":1,"seq":34,"run":"0d311a9de0e5db7f","path":"/work#1/2","type":"message","time":1798219174.019997,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,35,'{"v":1,"seq":35,"run":"0d311a9de0e5db7f","path":"/work#1/3","type":"model","time":1798219174.02411,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Left."}],"model":"mock:m"},"seconds":0.004}}');
INSERT INTO "koog_entries" VALUES(1,36,'{"v":1,"seq":36,"run":"0d311a9de0e5db7f","path":"/__finish__#1","type":"node","time":1798219174.027999,"data":{"set":{"ticket":7},"value":{"message":8}}}');
INSERT INTO "koog_entries" VALUES(1,37,'{"v":1,"seq":37,"run":"0d311a9de0e5db7f","path":"","type":"run.end","time":1798219174.031991,"data":{"status":"completed","answer":{"message":8}}}');
INSERT INTO "koog_entries" VALUES(1,38,'{"v":1,"seq":38,"run":"0389b41b6f111da7","path":"","type":"edit","time":1798219174.038241,"data":{}}');
INSERT INTO "koog_entries" VALUES(2,1,'{"v":1,"seq":1,"run":"","path":"","type":"metadata","time":1798219174.044898,"data":{"set":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"}}}');
INSERT INTO "koog_entries" VALUES(2,2,'{"v":1,"seq":2,"run":"4657af8a12b31305","path":"","type":"model.discarded","time":1798219174.044952,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,3,'{"v":1,"seq":3,"run":"4657af8a12b31305","path":"","type":"model.discarded","time":1798219174.044973,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,4,'{"v":1,"seq":4,"run":"a5d20dd667871478","path":"","type":"model.discarded","time":1798219174.044986,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,5,'{"v":1,"seq":5,"run":"2b2556acecd308d7","path":"","type":"model.discarded","time":1798219174.044995,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,6,'{"v":1,"seq":6,"run":"0d311a9de0e5db7f","path":"","type":"model.discarded","time":1798219174.045008,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(2,7,'{"v":1,"seq":7,"run":"","path":"","type":"replace","time":1798219174.045012,"data":{"messages":[{"role":"user","parts":[{"type":"text","text":"A summary."}]}]}}');
INSERT INTO "koog_entries" VALUES(1,39,'{"v":1,"seq":39,"run":"0389b41b6f111da7","path":"","type":"redirect","time":1798219174.047971,"data":{"to":"old~79616ce31a461871"}}');
INSERT INTO "koog_entries" VALUES(3,1,'{"v":1,"seq":1,"run":"5efb78b2b1bc09b7","path":"","type":"run.start","time":1798219174.053133,"data":{"model":"mock:m","window":null,"input":"Text with \u0000 and \ud800.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO "koog_entries" VALUES(3,2,'{"v":1,"seq":2,"run":"5efb78b2b1bc09b7","path":"/work#1","type":"node","time":1798219174.055872,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(3,3,'{"v":1,"seq":3,"run":"5efb78b2b1bc09b7","path":"/work#1/1","type":"step","time":1798219174.057798,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(3,4,'{"v":1,"seq":4,"run":"5efb78b2b1bc09b7","path":"/work#1/2","type":"message","time":1798219174.064031,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(3,5,'{"v":1,"seq":5,"run":"5efb78b2b1bc09b7","path":"/work#1/3","type":"model","time":1798219174.068085,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}],"model":"mock:m"},"seconds":0.004}}');
INSERT INTO "koog_entries" VALUES(3,6,'{"v":1,"seq":6,"run":"5efb78b2b1bc09b7","path":"/__finish__#1","type":"node","time":1798219174.071995,"data":{"set":{"ticket":7},"value":{"message":1}}}');
INSERT INTO "koog_entries" VALUES(3,7,'{"v":1,"seq":7,"run":"5efb78b2b1bc09b7","path":"","type":"run.end","time":1798219174.075974,"data":{"status":"completed","answer":{"message":1}}}');
INSERT INTO "koog_entries" VALUES(4,1,'{"v":1,"seq":1,"run":"c27550fa3cff6618","path":"","type":"run.start","time":1798219174.084677,"data":{"model":"mock:m","window":null,"input":"Refund 3.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":"r1"}}');
INSERT INTO "koog_entries" VALUES(4,2,'{"v":1,"seq":2,"run":"c27550fa3cff6618","path":"/work#1","type":"node","time":1798219174.08792,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(4,3,'{"v":1,"seq":3,"run":"c27550fa3cff6618","path":"/work#1/1","type":"step","time":1798219174.092176,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(4,4,'{"v":1,"seq":4,"run":"c27550fa3cff6618","path":"/work#1/2","type":"message","time":1798219174.095921,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(4,5,'{"v":1,"seq":5,"run":"c27550fa3cff6618","path":"/work#1/3","type":"model","time":1798219174.100102,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_51f5ac38524a4cd8135e","tool":"refund","arguments":{"order":3}}],"model":"mock:m"},"seconds":0.004}}');
INSERT INTO "koog_entries" VALUES(4,6,'{"v":1,"seq":6,"run":"c27550fa3cff6618","path":"/work#1/call:call_51f5ac38524a4cd8135e","type":"tool.paused","time":1798219174.104149,"data":{"id":"call_51f5ac38524a4cd8135e","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}}');
INSERT INTO "koog_entries" VALUES(4,7,'{"v":1,"seq":7,"run":"c27550fa3cff6618","path":"","type":"run.end","time":1798219174.104266,"data":{"status":"paused"}}');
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
INSERT INTO "koog_sessions" VALUES(1,X'6F6C64',1798219174036717,39,1.79821917388912105558e+09,1.79821917404797101025e+09);
INSERT INTO "koog_sessions" VALUES(2,X'6F6C647E37393631366365333161343631383731',1798219174044741,7,1.79821917404489803318e+09,1.79821917404501199723e+09);
INSERT INTO "koog_sessions" VALUES(3,X'6F6464200020EDA080206964',1798219174052796,7,1.79821917405313301085e+09,1.79821917407597398758e+09);
INSERT INTO "koog_sessions" VALUES(4,X'706175736564',1798219174084284,7,1.79821917408467698098e+09,1.79821917410426592833e+09);
COMMIT;
