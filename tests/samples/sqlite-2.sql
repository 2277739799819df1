BEGIN TRANSACTION;
CREATE TABLE koog_entries (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (session, seq)
);
INSERT INTO "koog_entries" VALUES(1,1,'{"v":2,"seq":1,"run":"425dbe36d08d4840","path":"","type":"metadata","time":1798516083.040048,"data":{"set":{"tenant":"acme"}}}');
INSERT INTO "koog_entries" VALUES(1,2,'{"v":2,"seq":2,"run":"425dbe36d08d4840","path":"","type":"run.start","time":1798516083.040172,"data":{"model":"mock:m","window":null,"input":{"role":"user","parts":[{"type":"text","text":"Refund 1."},{"type":"attachment","media_type":"image/png","data":"iVBORw=="}]},"strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,3,'{"v":2,"seq":3,"run":"425dbe36d08d4840","path":"/work#1","type":"node","time":1798516083.044725,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,4,'{"v":2,"seq":4,"run":"425dbe36d08d4840","path":"/work#1/1","type":"step","time":1798516083.047937,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,5,'{"v":2,"seq":5,"run":"425dbe36d08d4840","path":"/work#1/2","type":"failed","time":1798516083.04994,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,6,'{"v":2,"seq":6,"run":"425dbe36d08d4840","path":"/work#1/3","type":"tool.call","time":1798516083.049984,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,7,'{"v":2,"seq":7,"run":"425dbe36d08d4840","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798516083.050172,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,8,'{"v":2,"seq":8,"run":"425dbe36d08d4840","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798516083.051661,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,9,'{"v":2,"seq":9,"run":"425dbe36d08d4840","path":"/work#1/4","type":"message","time":1798516083.053032,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,10,'{"v":2,"seq":10,"run":"425dbe36d08d4840","path":"/work#1/5","type":"model","time":1798516083.054479,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_fd35ccfc41e1eae2ff1f","tool":"refund","arguments":{"order":1}}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO "koog_entries" VALUES(1,11,'{"v":2,"seq":11,"run":"425dbe36d08d4840","path":"/work#1/call:call_fd35ccfc41e1eae2ff1f","type":"tool.paused","time":1798516083.055747,"data":{"id":"call_fd35ccfc41e1eae2ff1f","tool":"refund","arguments":{"order":1},"kind":"approval","prompt":"Run refund with {\"order\": 1}?"}}');
INSERT INTO "koog_entries" VALUES(1,12,'{"v":2,"seq":12,"run":"425dbe36d08d4840","path":"","type":"run.end","time":1798516083.05593,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(1,13,'{"v":2,"seq":13,"run":"425dbe36d08d4840","path":"","type":"run.resume","time":1798516083.060436,"data":{"model":"mock:m","window":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,14,'{"v":2,"seq":14,"run":"425dbe36d08d4840","path":"","type":"decision","time":1798516083.060465,"data":{"id":"call_fd35ccfc41e1eae2ff1f","decision":{"approve":true}}}');
INSERT INTO "koog_entries" VALUES(1,15,'{"v":2,"seq":15,"run":"425dbe36d08d4840","path":"/work#1/call:call_fd35ccfc41e1eae2ff1f","type":"tool.start","time":1798516083.063014,"data":{"id":"call_fd35ccfc41e1eae2ff1f","tool":"refund"}}');
INSERT INTO "koog_entries" VALUES(1,16,'{"v":2,"seq":16,"run":"425dbe36d08d4840","path":"/work#1/call:call_fd35ccfc41e1eae2ff1f","type":"tool.result","time":1798516083.066376,"data":{"result":{"type":"result","id":"call_fd35ccfc41e1eae2ff1f","tool":"refund","output":"refunded 1"}}}');
INSERT INTO "koog_entries" VALUES(1,17,'{"v":2,"seq":17,"run":"425dbe36d08d4840","path":"/work#1/6","type":"model","time":1798516083.067894,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}],"finish_reason":"stop","usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"},"seconds":0.0}}');
INSERT INTO "koog_entries" VALUES(1,18,'{"v":2,"seq":18,"run":"425dbe36d08d4840","path":"/__finish__#1","type":"node","time":1798516083.069153,"data":{"value":{"message":3},"set":{"ticket":7}}}');
INSERT INTO "koog_entries" VALUES(1,19,'{"v":2,"seq":19,"run":"425dbe36d08d4840","path":"","type":"run.end","time":1798516083.070325,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(1,20,'{"v":2,"seq":20,"run":"d7bd92c70a0587e9","path":"","type":"run.start","time":1798516083.074304,"data":{"model":"mock:m","window":null,"input":"Something refused.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,21,'{"v":2,"seq":21,"run":"d7bd92c70a0587e9","path":"/work#1","type":"node","time":1798516083.07569,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,22,'{"v":2,"seq":22,"run":"d7bd92c70a0587e9","path":"/work#1/1","type":"step","time":1798516083.077294,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,23,'{"v":2,"seq":23,"run":"d7bd92c70a0587e9","path":"/work#1/2","type":"failed","time":1798516083.078663,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,24,'{"v":2,"seq":24,"run":"d7bd92c70a0587e9","path":"/work#1/3","type":"tool.call","time":1798516083.078689,"data":{"id":"call_58c47d96c8c72b5b32d5","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,25,'{"v":2,"seq":25,"run":"d7bd92c70a0587e9","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.start","time":1798516083.079056,"data":{"id":"call_58c47d96c8c72b5b32d5","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,26,'{"v":2,"seq":26,"run":"d7bd92c70a0587e9","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.result","time":1798516083.08065,"data":{"result":{"type":"result","id":"call_58c47d96c8c72b5b32d5","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,27,'{"v":2,"seq":27,"run":"d7bd92c70a0587e9","path":"/work#1/4","type":"message","time":1798516083.081549,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,28,'{"v":2,"seq":28,"run":"d7bd92c70a0587e9","path":"/work#1/5","type":"model.discarded","time":1798516083.082665,"data":{"message":{"role":"assistant","parts":[],"finish_reason":"refusal","usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(1,29,'{"v":2,"seq":29,"run":"d7bd92c70a0587e9","path":"","type":"withhold","time":1798516083.082822,"data":{"messages":["20.663bda8412500"]}}');
INSERT INTO "koog_entries" VALUES(1,30,'{"v":2,"seq":30,"run":"d7bd92c70a0587e9","path":"","type":"run.end","time":1798516083.082916,"data":{"status":"failed","error":"mock:m gave no answer (refusal). Rephrase the request."}}');
INSERT INTO "koog_entries" VALUES(1,31,'{"v":2,"seq":31,"run":"1c6a15a6e0b1a75c","path":"","type":"run.start","time":1798516083.086732,"data":{"model":"mock:m","window":null,"input":"Refund 2.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,32,'{"v":2,"seq":32,"run":"1c6a15a6e0b1a75c","path":"/work#1","type":"node","time":1798516083.088324,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,33,'{"v":2,"seq":33,"run":"1c6a15a6e0b1a75c","path":"/work#1/1","type":"step","time":1798516083.089926,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,34,'{"v":2,"seq":34,"run":"1c6a15a6e0b1a75c","path":"/work#1/2","type":"failed","time":1798516083.09144,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,35,'{"v":2,"seq":35,"run":"1c6a15a6e0b1a75c","path":"/work#1/3","type":"tool.call","time":1798516083.09147,"data":{"id":"call_69139ca078b33370a0a6","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,36,'{"v":2,"seq":36,"run":"1c6a15a6e0b1a75c","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.start","time":1798516083.091868,"data":{"id":"call_69139ca078b33370a0a6","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,37,'{"v":2,"seq":37,"run":"1c6a15a6e0b1a75c","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.result","time":1798516083.09501,"data":{"result":{"type":"result","id":"call_69139ca078b33370a0a6","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,38,'{"v":2,"seq":38,"run":"1c6a15a6e0b1a75c","path":"/work#1/4","type":"message","time":1798516083.096243,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,39,'{"v":2,"seq":39,"run":"1c6a15a6e0b1a75c","path":"/work#1/5","type":"model","time":1798516083.09819,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_ab6fe803d5f83cb02406","tool":"refund","arguments":{"order":2}}],"model":"mock:m"},"seconds":0.002}}');
INSERT INTO "koog_entries" VALUES(1,40,'{"v":2,"seq":40,"run":"1c6a15a6e0b1a75c","path":"/work#1/call:call_ab6fe803d5f83cb02406","type":"tool.paused","time":1798516083.099826,"data":{"id":"call_ab6fe803d5f83cb02406","tool":"refund","arguments":{"order":2},"kind":"approval","prompt":"Run refund with {\"order\": 2}?"}}');
INSERT INTO "koog_entries" VALUES(1,41,'{"v":2,"seq":41,"run":"1c6a15a6e0b1a75c","path":"","type":"run.end","time":1798516083.099992,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(1,42,'{"v":2,"seq":42,"run":"693f2d0cb8211491","path":"","type":"tool.closed","time":1798516083.106293,"data":{"result":{"type":"result","id":"call_ab6fe803d5f83cb02406","tool":"refund","output":"This call was not run.","outcome":"not_run"}}}');
INSERT INTO "koog_entries" VALUES(1,43,'{"v":2,"seq":43,"run":"693f2d0cb8211491","path":"","type":"run.start","time":1798516083.106415,"data":{"model":"mock:m","window":null,"input":"Leave it.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,44,'{"v":2,"seq":44,"run":"693f2d0cb8211491","path":"/work#1","type":"node","time":1798516083.108205,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,45,'{"v":2,"seq":45,"run":"693f2d0cb8211491","path":"/work#1/1","type":"step","time":1798516083.10953,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,46,'{"v":2,"seq":46,"run":"693f2d0cb8211491","path":"/work#1/2","type":"failed","time":1798516083.112377,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,47,'{"v":2,"seq":47,"run":"693f2d0cb8211491","path":"/work#1/3","type":"tool.call","time":1798516083.112421,"data":{"id":"call_b7114fa72579080289cf","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,48,'{"v":2,"seq":48,"run":"693f2d0cb8211491","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.start","time":1798516083.112764,"data":{"id":"call_b7114fa72579080289cf","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,49,'{"v":2,"seq":49,"run":"693f2d0cb8211491","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.result","time":1798516083.114171,"data":{"result":{"type":"result","id":"call_b7114fa72579080289cf","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,50,'{"v":2,"seq":50,"run":"693f2d0cb8211491","path":"/work#1/4","type":"message","time":1798516083.115381,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,51,'{"v":2,"seq":51,"run":"693f2d0cb8211491","path":"/work#1/5","type":"model","time":1798516083.117214,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Left."}],"model":"mock:m"},"seconds":0.002}}');
INSERT INTO "koog_entries" VALUES(1,52,'{"v":2,"seq":52,"run":"693f2d0cb8211491","path":"/__finish__#1","type":"node","time":1798516083.118777,"data":{"value":{"message":8},"set":{"ticket":7}}}');
INSERT INTO "koog_entries" VALUES(1,53,'{"v":2,"seq":53,"run":"693f2d0cb8211491","path":"","type":"run.end","time":1798516083.120256,"data":{"status":"completed","answer":{"message":8}}}');
INSERT INTO "koog_entries" VALUES(1,54,'{"v":2,"seq":54,"run":"d37240fab40ff4bc","path":"","type":"edit","time":1798516083.127274,"data":{}}');
INSERT INTO "koog_entries" VALUES(2,1,'{"v":2,"seq":1,"run":"","path":"","type":"metadata","time":1798516083.131516,"data":{"set":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"}}}');
INSERT INTO "koog_entries" VALUES(2,2,'{"v":2,"seq":2,"run":"","path":"","type":"model.discarded","time":1798516083.131675,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"},"calls":3,"time":1798516083.117214}}');
INSERT INTO "koog_entries" VALUES(2,3,'{"v":2,"seq":3,"run":"","path":"","type":"model.discarded","time":1798516083.131689,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":35,"output_tokens":3},"model":"mock:m"},"calls":2,"time":1798516083.082665}}');
INSERT INTO "koog_entries" VALUES(2,4,'{"v":2,"seq":4,"run":"","path":"","type":"replace","time":1798516083.131707,"data":{"messages":[{"role":"user","parts":[{"type":"text","text":"A summary."}]}]}}');
INSERT INTO "koog_entries" VALUES(1,55,'{"v":2,"seq":55,"run":"d37240fab40ff4bc","path":"","type":"redirect","time":1798516083.133329,"data":{"to":"old~26009716ba50b32c"}}');
INSERT INTO "koog_entries" VALUES(3,1,'{"v":2,"seq":1,"run":"d4fd41d682c6d17d","path":"","type":"run.start","time":1798516083.137048,"data":{"model":"mock:m","window":null,"input":"Text with \u0000 and \ud800.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(3,2,'{"v":2,"seq":2,"run":"d4fd41d682c6d17d","path":"/work#1","type":"node","time":1798516083.139352,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(3,3,'{"v":2,"seq":3,"run":"d4fd41d682c6d17d","path":"/work#1/1","type":"step","time":1798516083.141588,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(3,4,'{"v":2,"seq":4,"run":"d4fd41d682c6d17d","path":"/work#1/2","type":"failed","time":1798516083.143108,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(3,5,'{"v":2,"seq":5,"run":"d4fd41d682c6d17d","path":"/work#1/3","type":"tool.call","time":1798516083.143133,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(3,6,'{"v":2,"seq":6,"run":"d4fd41d682c6d17d","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798516083.143284,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(3,7,'{"v":2,"seq":7,"run":"d4fd41d682c6d17d","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798516083.145776,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(3,8,'{"v":2,"seq":8,"run":"d4fd41d682c6d17d","path":"/work#1/4","type":"message","time":1798516083.146955,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(3,9,'{"v":2,"seq":9,"run":"d4fd41d682c6d17d","path":"/work#1/5","type":"model","time":1798516083.148073,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO "koog_entries" VALUES(3,10,'{"v":2,"seq":10,"run":"d4fd41d682c6d17d","path":"/__finish__#1","type":"node","time":1798516083.149966,"data":{"value":{"message":1},"set":{"ticket":7}}}');
INSERT INTO "koog_entries" VALUES(3,11,'{"v":2,"seq":11,"run":"d4fd41d682c6d17d","path":"","type":"run.end","time":1798516083.150927,"data":{"status":"completed","answer":{"message":1}}}');
INSERT INTO "koog_entries" VALUES(4,1,'{"v":2,"seq":1,"run":"6f76c83bc1943591","path":"","type":"run.start","time":1798516083.156021,"data":{"model":"mock:m","window":null,"input":"Refund 3.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":"r1","agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(4,2,'{"v":2,"seq":2,"run":"6f76c83bc1943591","path":"/work#1","type":"node","time":1798516083.157898,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(4,3,'{"v":2,"seq":3,"run":"6f76c83bc1943591","path":"/work#1/1","type":"step","time":1798516083.159914,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(4,4,'{"v":2,"seq":4,"run":"6f76c83bc1943591","path":"/work#1/2","type":"failed","time":1798516083.16208,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(4,5,'{"v":2,"seq":5,"run":"6f76c83bc1943591","path":"/work#1/3","type":"tool.call","time":1798516083.162128,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(4,6,'{"v":2,"seq":6,"run":"6f76c83bc1943591","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798516083.162274,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(4,7,'{"v":2,"seq":7,"run":"6f76c83bc1943591","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798516083.164108,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(4,8,'{"v":2,"seq":8,"run":"6f76c83bc1943591","path":"/work#1/4","type":"message","time":1798516083.165596,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(4,9,'{"v":2,"seq":9,"run":"6f76c83bc1943591","path":"/work#1/5","type":"model","time":1798516083.166893,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_9a2c3f273ed788cf66fc","tool":"refund","arguments":{"order":3}}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO "koog_entries" VALUES(4,10,'{"v":2,"seq":10,"run":"6f76c83bc1943591","path":"/work#1/call:call_9a2c3f273ed788cf66fc","type":"tool.paused","time":1798516083.167948,"data":{"id":"call_9a2c3f273ed788cf66fc","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}}');
INSERT INTO "koog_entries" VALUES(4,11,'{"v":2,"seq":11,"run":"6f76c83bc1943591","path":"","type":"run.end","time":1798516083.168069,"data":{"status":"paused"}}');
CREATE TABLE koog_inbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL,
    item TEXT NOT NULL
);
CREATE TABLE koog_labels (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    label INTEGER NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (session, label)
) WITHOUT ROWID;
INSERT INTO "koog_labels" VALUES(1,-9048168083436876575,1.79851608313332891461e+09);
INSERT INTO "koog_labels" VALUES(3,-9048168083436876575,1.79851608315092706684e+09);
INSERT INTO "koog_labels" VALUES(2,-8348670503627585174,1.79851608313170695306e+09);
INSERT INTO "koog_labels" VALUES(2,-8103213994445355711,1.79851608313170695306e+09);
INSERT INTO "koog_labels" VALUES(4,-7416732252291334948,1.79851608316806888584e+09);
INSERT INTO "koog_labels" VALUES(2,-3946381537154160910,1.79851608313170695306e+09);
INSERT INTO "koog_labels" VALUES(1,-3946381537154160910,1.79851608313332891461e+09);
INSERT INTO "koog_labels" VALUES(2,897710853028155377,1.79851608313170695306e+09);
INSERT INTO "koog_labels" VALUES(1,897710853028155377,1.79851608313332891461e+09);
INSERT INTO "koog_labels" VALUES(4,2566753317526258742,1.79851608316806888584e+09);
INSERT INTO "koog_labels" VALUES(2,3829841177864755480,1.79851608313170695306e+09);
INSERT INTO "koog_labels" VALUES(3,5453170520573960718,1.79851608315092706684e+09);
INSERT INTO "koog_labels" VALUES(2,6220731661667791979,1.79851608313170695306e+09);
INSERT INTO "koog_labels" VALUES(1,6220731661667791979,1.79851608313332891461e+09);
INSERT INTO "koog_labels" VALUES(3,6220731661667791979,1.79851608315092706684e+09);
INSERT INTO "koog_labels" VALUES(4,6220731661667791979,1.79851608316806888584e+09);
CREATE TABLE koog_marks (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    mark INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (session, mark, seq)
) WITHOUT ROWID;
CREATE TABLE koog_schema (component TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO "koog_schema" VALUES('sessions',2);
CREATE TABLE koog_sessions (
    number INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    token INTEGER NOT NULL,
    entries INTEGER NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL
, appends INTEGER NOT NULL DEFAULT 0, summary TEXT);
INSERT INTO "koog_sessions" VALUES(1,X'6F6C64',1798516083124200,55,1.79851608304004788397e+09,1.79851608313332891461e+09,40,'{"status":"completed","agent":"agent","metadata":{"tenant":"acme","title":"Refund 1."},"pending":[],"usage":{},"moved_to":"old~26009716ba50b32c"}');
INSERT INTO "koog_sessions" VALUES(2,X'6F6C647E32363030393731366261353062333263',1798516083130544,4,1.79851608313151597974e+09,1.79851608313170695306e+09,1,'{"status":"idle","agent":"","metadata":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"},"pending":[],"usage":{"input_tokens":35,"output_tokens":3,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO "koog_sessions" VALUES(3,X'6F6464200020EDA080206964',1798516083136093,11,1.79851608313704800605e+09,1.79851608315092706684e+09,9,'{"status":"completed","agent":"agent","metadata":{"title":"Text with \u0000 and \ud800."},"pending":[],"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO "koog_sessions" VALUES(4,X'706175736564',1798516083154906,11,1.79851608315602111811e+09,1.79851608316806888584e+09,8,'{"status":"paused","agent":"agent","metadata":{"title":"Refund 3."},"pending":[{"id":"call_9a2c3f273ed788cf66fc","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}],"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
CREATE TABLE koog_snapshots (
    session INTEGER PRIMARY KEY REFERENCES koog_sessions ON DELETE CASCADE,
    snapshot TEXT NOT NULL
);
CREATE INDEX koog_sessions_outdated ON koog_sessions (number) WHERE summary IS NULL;
CREATE TRIGGER koog_refuse_old_insert BEFORE INSERT ON koog_sessions
WHEN NEW.appends = 0 BEGIN SELECT RAISE(ABORT, 'This store has been upgraded. Upgrade koog-sqlite, and restart this process'); END;
CREATE TRIGGER koog_refuse_old_update BEFORE UPDATE OF entries ON koog_sessions
WHEN NEW.appends = OLD.appends BEGIN SELECT RAISE(ABORT, 'This store has been upgraded. Upgrade koog-sqlite, and restart this process'); END;
CREATE INDEX koog_labels_by_number ON koog_labels (label, session);
CREATE INDEX koog_labels_by_time ON koog_labels (label, time, session);
CREATE INDEX koog_inbox_by_session ON koog_inbox (id, number);
DELETE FROM "sqlite_sequence";
COMMIT;
