BEGIN TRANSACTION;
CREATE TABLE koog_entries (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (session, seq)
);
INSERT INTO "koog_entries" VALUES(1,1,'{"v":2,"seq":1,"run":"975792636d56d9a8","path":"","type":"metadata","time":1798525907.174144,"data":{"set":{"tenant":"acme"}}}');
INSERT INTO "koog_entries" VALUES(1,2,'{"v":2,"seq":2,"run":"975792636d56d9a8","path":"","type":"run.start","time":1798525907.174499,"data":{"model":"mock:m","window":null,"input":{"role":"user","parts":[{"type":"text","text":"Refund 1."},{"type":"attachment","media_type":"image/png","data":"iVBORw=="}]},"strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,3,'{"v":2,"seq":3,"run":"975792636d56d9a8","path":"/work#1","type":"node","time":1798525907.207965,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,4,'{"v":2,"seq":4,"run":"975792636d56d9a8","path":"/work#1/1","type":"step","time":1798525907.218448,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,5,'{"v":2,"seq":5,"run":"975792636d56d9a8","path":"/work#1/2","type":"failed","time":1798525907.228376,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,6,'{"v":2,"seq":6,"run":"975792636d56d9a8","path":"/work#1/3","type":"tool.call","time":1798525907.228418,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,7,'{"v":2,"seq":7,"run":"975792636d56d9a8","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798525907.228581,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,8,'{"v":2,"seq":8,"run":"975792636d56d9a8","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798525907.244136,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,9,'{"v":2,"seq":9,"run":"975792636d56d9a8","path":"/work#1/4","type":"message","time":1798525907.255557,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,10,'{"v":2,"seq":10,"run":"975792636d56d9a8","path":"/work#1/5","type":"model","time":1798525907.267928,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_fa8a624fe5aab0ccaa26","tool":"refund","arguments":{"order":1}}],"model":"mock:m"},"seconds":0.012}}');
INSERT INTO "koog_entries" VALUES(1,11,'{"v":2,"seq":11,"run":"975792636d56d9a8","path":"/work#1/call:call_fa8a624fe5aab0ccaa26","type":"tool.paused","time":1798525907.279972,"data":{"id":"call_fa8a624fe5aab0ccaa26","tool":"refund","arguments":{"order":1},"kind":"approval","prompt":"Run refund with {\"order\": 1}?"}}');
INSERT INTO "koog_entries" VALUES(1,12,'{"v":2,"seq":12,"run":"975792636d56d9a8","path":"","type":"run.end","time":1798525907.280304,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(1,13,'{"v":2,"seq":13,"run":"975792636d56d9a8","path":"","type":"run.resume","time":1798525907.312055,"data":{"model":"mock:m","window":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,14,'{"v":2,"seq":14,"run":"975792636d56d9a8","path":"","type":"decision","time":1798525907.312085,"data":{"id":"call_fa8a624fe5aab0ccaa26","decision":{"approve":true}}}');
INSERT INTO "koog_entries" VALUES(1,15,'{"v":2,"seq":15,"run":"975792636d56d9a8","path":"/work#1/call:call_fa8a624fe5aab0ccaa26","type":"tool.start","time":1798525907.324911,"data":{"id":"call_fa8a624fe5aab0ccaa26","tool":"refund"}}');
INSERT INTO "koog_entries" VALUES(1,16,'{"v":2,"seq":16,"run":"975792636d56d9a8","path":"/work#1/call:call_fa8a624fe5aab0ccaa26","type":"tool.result","time":1798525907.341214,"data":{"result":{"type":"result","id":"call_fa8a624fe5aab0ccaa26","tool":"refund","output":"refunded 1"}}}');
INSERT INTO "koog_entries" VALUES(1,17,'{"v":2,"seq":17,"run":"975792636d56d9a8","path":"/work#1/6","type":"model","time":1798525907.356125,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}],"finish_reason":"stop","usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"},"seconds":0.0}}');
INSERT INTO "koog_entries" VALUES(1,18,'{"v":2,"seq":18,"run":"975792636d56d9a8","path":"/__finish__#1","type":"node","time":1798525907.363544,"data":{"value":{"message":3},"set":{"ticket":7}}}');
INSERT INTO "koog_entries" VALUES(1,19,'{"v":2,"seq":19,"run":"975792636d56d9a8","path":"","type":"run.end","time":1798525907.375704,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(1,20,'{"v":2,"seq":20,"run":"4ce2a6659e6fc15b","path":"","type":"run.start","time":1798525907.399513,"data":{"model":"mock:m","window":null,"input":"Something refused.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,21,'{"v":2,"seq":21,"run":"4ce2a6659e6fc15b","path":"/work#1","type":"node","time":1798525907.411882,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,22,'{"v":2,"seq":22,"run":"4ce2a6659e6fc15b","path":"/work#1/1","type":"step","time":1798525907.418482,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,23,'{"v":2,"seq":23,"run":"4ce2a6659e6fc15b","path":"/work#1/2","type":"failed","time":1798525907.436013,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,24,'{"v":2,"seq":24,"run":"4ce2a6659e6fc15b","path":"/work#1/3","type":"tool.call","time":1798525907.436056,"data":{"id":"call_58c47d96c8c72b5b32d5","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,25,'{"v":2,"seq":25,"run":"4ce2a6659e6fc15b","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.start","time":1798525907.43661,"data":{"id":"call_58c47d96c8c72b5b32d5","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,26,'{"v":2,"seq":26,"run":"4ce2a6659e6fc15b","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.result","time":1798525907.45591,"data":{"result":{"type":"result","id":"call_58c47d96c8c72b5b32d5","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,27,'{"v":2,"seq":27,"run":"4ce2a6659e6fc15b","path":"/work#1/4","type":"message","time":1798525907.45726,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,28,'{"v":2,"seq":28,"run":"4ce2a6659e6fc15b","path":"/work#1/5","type":"model.discarded","time":1798525907.47159,"data":{"message":{"role":"assistant","parts":[],"finish_reason":"refusal","usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO "koog_entries" VALUES(1,29,'{"v":2,"seq":29,"run":"4ce2a6659e6fc15b","path":"","type":"withhold","time":1798525907.471858,"data":{"messages":["20.663bff1d47359"]}}');
INSERT INTO "koog_entries" VALUES(1,30,'{"v":2,"seq":30,"run":"4ce2a6659e6fc15b","path":"","type":"run.end","time":1798525907.471985,"data":{"status":"failed","error":"mock:m gave no answer (refusal). Rephrase the request."}}');
INSERT INTO "koog_entries" VALUES(1,31,'{"v":2,"seq":31,"run":"37e4c293c9429e96","path":"","type":"run.start","time":1798525907.48833,"data":{"model":"mock:m","window":null,"input":"Refund 2.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,32,'{"v":2,"seq":32,"run":"37e4c293c9429e96","path":"/work#1","type":"node","time":1798525907.503489,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,33,'{"v":2,"seq":33,"run":"37e4c293c9429e96","path":"/work#1/1","type":"step","time":1798525907.511896,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,34,'{"v":2,"seq":34,"run":"37e4c293c9429e96","path":"/work#1/2","type":"failed","time":1798525907.518725,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,35,'{"v":2,"seq":35,"run":"37e4c293c9429e96","path":"/work#1/3","type":"tool.call","time":1798525907.518769,"data":{"id":"call_69139ca078b33370a0a6","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,36,'{"v":2,"seq":36,"run":"37e4c293c9429e96","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.start","time":1798525907.523657,"data":{"id":"call_69139ca078b33370a0a6","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,37,'{"v":2,"seq":37,"run":"37e4c293c9429e96","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.result","time":1798525907.53608,"data":{"result":{"type":"result","id":"call_69139ca078b33370a0a6","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,38,'{"v":2,"seq":38,"run":"37e4c293c9429e96","path":"/work#1/4","type":"message","time":1798525907.541725,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,39,'{"v":2,"seq":39,"run":"37e4c293c9429e96","path":"/work#1/5","type":"model","time":1798525907.556309,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_49164946021ae1239d4d","tool":"refund","arguments":{"order":2}}],"model":"mock:m"},"seconds":0.014}}');
INSERT INTO "koog_entries" VALUES(1,40,'{"v":2,"seq":40,"run":"37e4c293c9429e96","path":"/work#1/call:call_49164946021ae1239d4d","type":"tool.paused","time":1798525907.568614,"data":{"id":"call_49164946021ae1239d4d","tool":"refund","arguments":{"order":2},"kind":"approval","prompt":"Run refund with {\"order\": 2}?"}}');
INSERT INTO "koog_entries" VALUES(1,41,'{"v":2,"seq":41,"run":"37e4c293c9429e96","path":"","type":"run.end","time":1798525907.568865,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(1,42,'{"v":2,"seq":42,"run":"74b306fba6933354","path":"","type":"tool.closed","time":1798525907.586415,"data":{"result":{"type":"result","id":"call_49164946021ae1239d4d","tool":"refund","output":"This call was not run.","outcome":"not_run"}}}');
INSERT INTO "koog_entries" VALUES(1,43,'{"v":2,"seq":43,"run":"74b306fba6933354","path":"","type":"run.start","time":1798525907.586561,"data":{"model":"mock:m","window":null,"input":"Leave it.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(1,44,'{"v":2,"seq":44,"run":"74b306fba6933354","path":"/work#1","type":"node","time":1798525907.603482,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(1,45,'{"v":2,"seq":45,"run":"74b306fba6933354","path":"/work#1/1","type":"step","time":1798525907.611438,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(1,46,'{"v":2,"seq":46,"run":"74b306fba6933354","path":"/work#1/2","type":"failed","time":1798525907.628188,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(1,47,'{"v":2,"seq":47,"run":"74b306fba6933354","path":"/work#1/3","type":"tool.call","time":1798525907.628236,"data":{"id":"call_b7114fa72579080289cf","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(1,48,'{"v":2,"seq":48,"run":"74b306fba6933354","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.start","time":1798525907.628978,"data":{"id":"call_b7114fa72579080289cf","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(1,49,'{"v":2,"seq":49,"run":"74b306fba6933354","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.result","time":1798525907.643973,"data":{"result":{"type":"result","id":"call_b7114fa72579080289cf","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(1,50,'{"v":2,"seq":50,"run":"74b306fba6933354","path":"/work#1/4","type":"message","time":1798525907.659213,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(1,51,'{"v":2,"seq":51,"run":"74b306fba6933354","path":"/work#1/5","type":"model","time":1798525907.668743,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Left."}],"model":"mock:m"},"seconds":0.009}}');
INSERT INTO "koog_entries" VALUES(1,52,'{"v":2,"seq":52,"run":"74b306fba6933354","path":"/__finish__#1","type":"node","time":1798525907.671947,"data":{"value":{"message":8},"set":{"ticket":7}}}');
INSERT INTO "koog_entries" VALUES(1,53,'{"v":2,"seq":53,"run":"74b306fba6933354","path":"","type":"run.end","time":1798525907.683348,"data":{"status":"completed","answer":{"message":8}}}');
INSERT INTO "koog_entries" VALUES(1,54,'{"v":2,"seq":54,"run":"e0d55a5f6406805e","path":"","type":"edit","time":1798525907.710791,"data":{}}');
INSERT INTO "koog_entries" VALUES(2,1,'{"v":2,"seq":1,"run":"","path":"","type":"metadata","time":1798525907.736666,"data":{"set":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"}}}');
INSERT INTO "koog_entries" VALUES(2,2,'{"v":2,"seq":2,"run":"","path":"","type":"model.discarded","time":1798525907.73689,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"},"calls":3,"time":1798525907.668743}}');
INSERT INTO "koog_entries" VALUES(2,3,'{"v":2,"seq":3,"run":"","path":"","type":"model.discarded","time":1798525907.736913,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":35,"output_tokens":3},"model":"mock:m"},"calls":2,"time":1798525907.47159}}');
INSERT INTO "koog_entries" VALUES(2,4,'{"v":2,"seq":4,"run":"","path":"","type":"replace","time":1798525907.736964,"data":{"messages":[{"role":"user","parts":[{"type":"text","text":"A summary."}]}]}}');
INSERT INTO "koog_entries" VALUES(1,55,'{"v":2,"seq":55,"run":"e0d55a5f6406805e","path":"","type":"redirect","time":1798525907.752037,"data":{"to":"old~c8b9fa004f772125"}}');
INSERT INTO "koog_entries" VALUES(3,1,'{"v":2,"seq":1,"run":"4876311dc257651f","path":"","type":"run.start","time":1798525907.771849,"data":{"model":"mock:m","window":null,"input":"Text with \u0000 and \ud800.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(3,2,'{"v":2,"seq":2,"run":"4876311dc257651f","path":"/work#1","type":"node","time":1798525907.791518,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(3,3,'{"v":2,"seq":3,"run":"4876311dc257651f","path":"/work#1/1","type":"step","time":1798525907.803959,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(3,4,'{"v":2,"seq":4,"run":"4876311dc257651f","path":"/work#1/2","type":"failed","time":1798525907.811997,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(3,5,'{"v":2,"seq":5,"run":"4876311dc257651f","path":"/work#1/3","type":"tool.call","time":1798525907.812033,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(3,6,'{"v":2,"seq":6,"run":"4876311dc257651f","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798525907.812268,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(3,7,'{"v":2,"seq":7,"run":"4876311dc257651f","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798525907.827936,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(3,8,'{"v":2,"seq":8,"run":"4876311dc257651f","path":"/work#1/4","type":"message","time":1798525907.835479,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(3,9,'{"v":2,"seq":9,"run":"4876311dc257651f","path":"/work#1/5","type":"model","time":1798525907.851673,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}],"model":"mock:m"},"seconds":0.016}}');
INSERT INTO "koog_entries" VALUES(3,10,'{"v":2,"seq":10,"run":"4876311dc257651f","path":"/__finish__#1","type":"node","time":1798525907.85947,"data":{"value":{"message":1},"set":{"ticket":7}}}');
INSERT INTO "koog_entries" VALUES(3,11,'{"v":2,"seq":11,"run":"4876311dc257651f","path":"","type":"run.end","time":1798525907.864466,"data":{"status":"completed","answer":{"message":1}}}');
INSERT INTO "koog_entries" VALUES(4,1,'{"v":2,"seq":1,"run":"c6e528521f8147aa","path":"","type":"run.start","time":1798525907.884682,"data":{"model":"mock:m","window":null,"input":"Refund 3.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":"r1","agent":"agent"}}');
INSERT INTO "koog_entries" VALUES(4,2,'{"v":2,"seq":2,"run":"c6e528521f8147aa","path":"/work#1","type":"node","time":1798525907.899291,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(4,3,'{"v":2,"seq":3,"run":"c6e528521f8147aa","path":"/work#1/1","type":"step","time":1798525907.907851,"data":{"name":"ticket","value":7}}');
INSERT INTO "koog_entries" VALUES(4,4,'{"v":2,"seq":4,"run":"c6e528521f8147aa","path":"/work#1/2","type":"failed","time":1798525907.909929,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO "koog_entries" VALUES(4,5,'{"v":2,"seq":5,"run":"c6e528521f8147aa","path":"/work#1/3","type":"tool.call","time":1798525907.909968,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO "koog_entries" VALUES(4,6,'{"v":2,"seq":6,"run":"c6e528521f8147aa","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798525907.910142,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO "koog_entries" VALUES(4,7,'{"v":2,"seq":7,"run":"c6e528521f8147aa","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798525907.921592,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO "koog_entries" VALUES(4,8,'{"v":2,"seq":8,"run":"c6e528521f8147aa","path":"/work#1/4","type":"message","time":1798525907.928226,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(4,9,'{"v":2,"seq":9,"run":"c6e528521f8147aa","path":"/work#1/5","type":"model","time":1798525907.931772,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_1397b9df79a80cc5d4a4","tool":"refund","arguments":{"order":3}}],"model":"mock:m"},"seconds":0.003}}');
INSERT INTO "koog_entries" VALUES(4,10,'{"v":2,"seq":10,"run":"c6e528521f8147aa","path":"/work#1/call:call_1397b9df79a80cc5d4a4","type":"tool.paused","time":1798525907.949295,"data":{"id":"call_1397b9df79a80cc5d4a4","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}}');
INSERT INTO "koog_entries" VALUES(4,11,'{"v":2,"seq":11,"run":"c6e528521f8147aa","path":"","type":"run.end","time":1798525907.949574,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(5,1,'{"v":2,"seq":1,"run":"c324a64545b10b21","path":"","type":"run.start","time":1798525908.269652,"data":{"model":"mock:m","window":null,"input":"do book","strategy":"single_run","graph":{"edges":[["__start__","call_llm",""],["call_llm","execute_tools","on_tool_calls"],["call_llm","__finish__","on_assistant_message"],["execute_tools","send_results",""],["send_results","execute_tools","on_tool_calls"],["send_results","__finish__","on_assistant_message"]],"branches":[]},"request_id":null,"agent":"waiting"}}');
INSERT INTO "koog_entries" VALUES(5,2,'{"v":2,"seq":2,"run":"c324a64545b10b21","path":"/call_llm#1","type":"node","time":1798525908.279383,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(5,3,'{"v":2,"seq":3,"run":"c324a64545b10b21","path":"/call_llm#1/1","type":"message","time":1798525908.279535,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(5,4,'{"v":2,"seq":4,"run":"c324a64545b10b21","path":"/call_llm#1/2","type":"model","time":1798525908.287832,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_7fc36081d5d5bc8aa3c8","tool":"book","arguments":{}}],"model":"mock:m"},"seconds":0.008}}');
INSERT INTO "koog_entries" VALUES(5,5,'{"v":2,"seq":5,"run":"c324a64545b10b21","path":"/execute_tools#1","type":"node","time":1798525908.299521,"data":{"value":{"message":1}}}');
INSERT INTO "koog_entries" VALUES(5,6,'{"v":2,"seq":6,"run":"c324a64545b10b21","path":"/execute_tools#1/call:call_7fc36081d5d5bc8aa3c8","type":"tool.start","time":1798525908.299756,"data":{"id":"call_7fc36081d5d5bc8aa3c8","tool":"book"}}');
INSERT INTO "koog_entries" VALUES(5,7,'{"v":2,"seq":7,"run":"c324a64545b10b21","path":"/execute_tools#1/call:call_7fc36081d5d5bc8aa3c8","type":"tool.result","time":1798525908.307894,"data":{"result":{"type":"result","id":"call_7fc36081d5d5bc8aa3c8","tool":"book","output":"refunded"},"undo":{"arguments":{},"json":false,"kept":null}}}');
INSERT INTO "koog_entries" VALUES(5,8,'{"v":2,"seq":8,"run":"c324a64545b10b21","path":"/send_results#1","type":"node","time":1798525908.315504,"data":{"value":[{"result":2}]}}');
INSERT INTO "koog_entries" VALUES(5,9,'{"v":2,"seq":9,"run":"c324a64545b10b21","path":"/send_results#1/1","type":"model","time":1798525908.315946,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Result: refunded"}],"model":"mock:m"},"seconds":0.0}}');
INSERT INTO "koog_entries" VALUES(5,10,'{"v":2,"seq":10,"run":"c324a64545b10b21","path":"/__finish__#1","type":"node","time":1798525908.320556,"data":{"value":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(5,11,'{"v":2,"seq":11,"run":"c324a64545b10b21","path":"","type":"run.end","time":1798525908.320742,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(5,12,'{"v":2,"seq":12,"run":"9646812e95dd733f","path":"","type":"run.start","time":1798525908.341628,"data":{"model":"mock:m","window":null,"input":"do book","strategy":"single_run","graph":{"edges":[["__start__","call_llm",""],["call_llm","execute_tools","on_tool_calls"],["call_llm","__finish__","on_assistant_message"],["execute_tools","send_results",""],["send_results","execute_tools","on_tool_calls"],["send_results","__finish__","on_assistant_message"]],"branches":[]},"request_id":null,"agent":"waiting"}}');
INSERT INTO "koog_entries" VALUES(5,13,'{"v":2,"seq":13,"run":"9646812e95dd733f","path":"/call_llm#1","type":"node","time":1798525908.352612,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(5,14,'{"v":2,"seq":14,"run":"9646812e95dd733f","path":"/call_llm#1/1","type":"message","time":1798525908.35276,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(5,15,'{"v":2,"seq":15,"run":"9646812e95dd733f","path":"/call_llm#1/2","type":"model","time":1798525908.355874,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_8212748fca92d520cf7e","tool":"book","arguments":{}}],"model":"mock:m"},"seconds":0.003}}');
INSERT INTO "koog_entries" VALUES(5,16,'{"v":2,"seq":16,"run":"9646812e95dd733f","path":"/execute_tools#1","type":"node","time":1798525908.367565,"data":{"value":{"message":5}}}');
INSERT INTO "koog_entries" VALUES(5,17,'{"v":2,"seq":17,"run":"9646812e95dd733f","path":"/execute_tools#1/call:call_8212748fca92d520cf7e","type":"tool.start","time":1798525908.367776,"data":{"id":"call_8212748fca92d520cf7e","tool":"book"}}');
INSERT INTO "koog_entries" VALUES(5,18,'{"v":2,"seq":18,"run":"9646812e95dd733f","path":"/execute_tools#1/call:call_8212748fca92d520cf7e","type":"tool.result","time":1798525908.375951,"data":{"result":{"type":"result","id":"call_8212748fca92d520cf7e","tool":"book","output":"refunded"},"undo":{"arguments":{},"json":false,"kept":null}}}');
INSERT INTO "koog_entries" VALUES(5,19,'{"v":2,"seq":19,"run":"9646812e95dd733f","path":"/send_results#1","type":"node","time":1798525908.383774,"data":{"value":[{"result":6}]}}');
INSERT INTO "koog_entries" VALUES(5,20,'{"v":2,"seq":20,"run":"9646812e95dd733f","path":"/send_results#1/1","type":"model","time":1798525908.384194,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Result: refunded"}],"model":"mock:m"},"seconds":0.0}}');
INSERT INTO "koog_entries" VALUES(5,21,'{"v":2,"seq":21,"run":"9646812e95dd733f","path":"/__finish__#1","type":"node","time":1798525908.391471,"data":{"value":{"message":7}}}');
INSERT INTO "koog_entries" VALUES(5,22,'{"v":2,"seq":22,"run":"9646812e95dd733f","path":"","type":"run.end","time":1798525908.391629,"data":{"status":"completed","answer":{"message":7}}}');
INSERT INTO "koog_entries" VALUES(5,23,'{"v":2,"seq":23,"run":"30a6fee214cb86e9","path":"/call:call_8212748fca92d520cf7e","type":"undo.start","time":1798525908.410902,"data":{"id":"call_8212748fca92d520cf7e"}}');
INSERT INTO "koog_entries" VALUES(5,24,'{"v":2,"seq":24,"run":"30a6fee214cb86e9","path":"/call:call_8212748fca92d520cf7e","type":"undo.result","time":1798525908.423843,"data":{"id":"call_8212748fca92d520cf7e"}}');
INSERT INTO "koog_entries" VALUES(5,25,'{"v":2,"seq":25,"run":"","path":"","type":"rewind","time":1798525908.44079,"data":{"to":11}}');
INSERT INTO "koog_entries" VALUES(6,1,'{"v":2,"seq":1,"run":"47b7dd93a109d9b0","path":"","type":"run.start","time":1798525908.460836,"data":{"model":"mock:m","window":null,"input":"do refund","strategy":"single_run","graph":{"edges":[["__start__","call_llm",""],["call_llm","execute_tools","on_tool_calls"],["call_llm","__finish__","on_assistant_message"],["execute_tools","send_results",""],["send_results","execute_tools","on_tool_calls"],["send_results","__finish__","on_assistant_message"]],"branches":[]},"request_id":null,"agent":"waiting"}}');
INSERT INTO "koog_entries" VALUES(6,2,'{"v":2,"seq":2,"run":"47b7dd93a109d9b0","path":"/call_llm#1","type":"node","time":1798525908.46638,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(6,3,'{"v":2,"seq":3,"run":"47b7dd93a109d9b0","path":"/call_llm#1/1","type":"message","time":1798525908.466526,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(6,4,'{"v":2,"seq":4,"run":"47b7dd93a109d9b0","path":"/call_llm#1/2","type":"model","time":1798525908.482178,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_ce496b7240daf411277c","tool":"refund","arguments":{}}],"model":"mock:m"},"seconds":0.015}}');
INSERT INTO "koog_entries" VALUES(6,5,'{"v":2,"seq":5,"run":"47b7dd93a109d9b0","path":"/execute_tools#1","type":"node","time":1798525908.492156,"data":{"value":{"message":1}}}');
INSERT INTO "koog_entries" VALUES(6,6,'{"v":2,"seq":6,"run":"47b7dd93a109d9b0","path":"/execute_tools#1/call:call_ce496b7240daf411277c","type":"tool.start","time":1798525908.492488,"data":{"id":"call_ce496b7240daf411277c","tool":"refund","idempotent":true}}');
INSERT INTO "koog_entries" VALUES(6,7,'{"v":2,"seq":7,"run":"47b7dd93a109d9b0","path":"/execute_tools#1/call:call_ce496b7240daf411277c","type":"background","time":1798525908.497488,"data":{"id":"call_ce496b7240daf411277c","tool":"refund","session":"koog:call/waits/paid/0bc7e62c2f3e01e2ae6421e3ddab384f","owner":"waits/paid","approver":"staff"}}');
INSERT INTO "koog_entries" VALUES(7,1,'{"v":2,"seq":1,"run":"","path":"","type":"metadata","time":1798525908.512366,"data":{"set":{"title":"do refund","parent_thread_id":"waits/paid"}}}');
INSERT INTO "koog_entries" VALUES(7,2,'{"v":2,"seq":2,"run":"47b7dd93a109d9b0","path":"","type":"run.start","time":1798525908.512438,"data":{"model":"mock:m","window":null,"input":{"role":"assistant","parts":[{"type":"call","id":"call_ce496b7240daf411277c","tool":"refund","arguments":{}}]},"strategy":"background","graph":null,"request_id":null,"agent":"waiting"}}');
INSERT INTO "koog_entries" VALUES(7,3,'{"v":2,"seq":3,"run":"47b7dd93a109d9b0","path":"/call:call_ce496b7240daf411277c","type":"tool.paused","time":1798525908.512528,"data":{"id":"call_ce496b7240daf411277c","tool":"refund","arguments":{},"kind":"approval","prompt":"Run refund with {\"cents\": 9}?","approver":"staff"}}');
INSERT INTO "koog_entries" VALUES(7,4,'{"v":2,"seq":4,"run":"47b7dd93a109d9b0","path":"","type":"run.end","time":1798525908.512581,"data":{"status":"paused"}}');
INSERT INTO "koog_entries" VALUES(6,8,'{"v":2,"seq":8,"run":"47b7dd93a109d9b0","path":"/execute_tools#1/call:call_ce496b7240daf411277c","type":"tool.result","time":1798525908.524271,"data":{"result":{"type":"result","id":"call_ce496b7240daf411277c","tool":"refund","output":"The call waits for approval in the background, and has not run yet. Its outcome will come in a later message. Do not call it again, and go on without it."}}}');
INSERT INTO "koog_entries" VALUES(6,9,'{"v":2,"seq":9,"run":"47b7dd93a109d9b0","path":"/send_results#1","type":"node","time":1798525908.535508,"data":{"value":[{"result":2}]}}');
INSERT INTO "koog_entries" VALUES(6,10,'{"v":2,"seq":10,"run":"47b7dd93a109d9b0","path":"/send_results#1/1","type":"model","time":1798525908.536215,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Result: The call waits for approval in the background, and has not run yet. Its outcome will come in a later message. Do not call it again, and go on without it."}],"model":"mock:m"},"seconds":0.0}}');
INSERT INTO "koog_entries" VALUES(6,11,'{"v":2,"seq":11,"run":"47b7dd93a109d9b0","path":"/__finish__#1","type":"node","time":1798525908.547997,"data":{"value":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(6,12,'{"v":2,"seq":12,"run":"47b7dd93a109d9b0","path":"","type":"run.end","time":1798525908.548194,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO "koog_entries" VALUES(6,13,'{"v":2,"seq":13,"run":"9273fdf82545b343","path":"","type":"run.start","time":1798525908.608587,"data":{"model":"mock:m","window":null,"input":"do collect","strategy":"single_run","graph":{"edges":[["__start__","call_llm",""],["call_llm","execute_tools","on_tool_calls"],["call_llm","__finish__","on_assistant_message"],["execute_tools","send_results",""],["send_results","execute_tools","on_tool_calls"],["send_results","__finish__","on_assistant_message"]],"branches":[]},"request_id":"04b1e2a16c06b105","agent":"waiting","supervisor":""}}');
INSERT INTO "koog_entries" VALUES(6,14,'{"v":2,"seq":14,"run":"9273fdf82545b343","path":"/call_llm#1","type":"node","time":1798525908.623603,"data":{"value":{"input":true}}}');
INSERT INTO "koog_entries" VALUES(6,15,'{"v":2,"seq":15,"run":"9273fdf82545b343","path":"/call_llm#1/1","type":"message","time":1798525908.623744,"data":{"input":true}}');
INSERT INTO "koog_entries" VALUES(6,16,'{"v":2,"seq":16,"run":"9273fdf82545b343","path":"/call_llm#1/2","type":"model","time":1798525908.628104,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_b8111ccf98f48a4549d6","tool":"collect","arguments":{}}],"model":"mock:m"},"seconds":0.004}}');
INSERT INTO "koog_entries" VALUES(6,17,'{"v":2,"seq":17,"run":"9273fdf82545b343","path":"/execute_tools#1","type":"node","time":1798525908.63483,"data":{"value":{"message":5}}}');
INSERT INTO "koog_entries" VALUES(6,18,'{"v":2,"seq":18,"run":"9273fdf82545b343","path":"/execute_tools#1/call:call_b8111ccf98f48a4549d6","type":"tool.start","time":1798525908.635122,"data":{"id":"call_b8111ccf98f48a4549d6","tool":"collect","idempotent":true}}');
INSERT INTO "koog_entries" VALUES(6,19,'{"v":2,"seq":19,"run":"9273fdf82545b343","path":"/execute_tools#1/call:call_b8111ccf98f48a4549d6/1","type":"wait.end","time":1798525908.65157,"data":{}}');
INSERT INTO "koog_entries" VALUES(6,20,'{"v":2,"seq":20,"run":"9273fdf82545b343","path":"/execute_tools#1/call:call_b8111ccf98f48a4549d6/2","type":"wait","time":1798525908.743784,"data":{"signal":"paid"}}');
INSERT INTO "koog_entries" VALUES(6,21,'{"v":2,"seq":21,"run":"9273fdf82545b343","path":"","type":"run.end","time":1798525908.744013,"data":{"status":"paused"}}');
CREATE TABLE koog_inbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL,
    queue INTEGER NOT NULL,
    due REAL,
    item TEXT NOT NULL
);
INSERT INTO "koog_inbox" VALUES(2,X'77616974732F70616964',928695251527104096,0.0,'{"kind":"message","name":"","value":"Thanks.","id":"1ccde82dd551952a","time":1798525908.7571118,"at":null,"metadata":{}}');
INSERT INTO "koog_inbox" VALUES(3,X'77616974732F70616964',928695251527104096,0.0,'{"kind":"signal","name":"paid","value":"in full","id":"082ca99ac35e2ec9","time":1798525908.7640376,"at":null,"metadata":{}}');
CREATE TABLE koog_labels (
    session INTEGER NOT NULL REFERENCES koog_sessions ON DELETE CASCADE,
    label INTEGER NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (session, label)
) WITHOUT ROWID;
INSERT INTO "koog_labels" VALUES(1,-9048168083436876575,1.79852590775203704837e+09);
INSERT INTO "koog_labels" VALUES(3,-9048168083436876575,1.79852590786446595192e+09);
INSERT INTO "koog_labels" VALUES(5,-9048168083436876575,1798525908.44079);
INSERT INTO "koog_labels" VALUES(4,-8775605514899779573,1.79852590794957399372e+09);
INSERT INTO "koog_labels" VALUES(6,-8775605514899779573,1.79852590874401307109e+09);
INSERT INTO "koog_labels" VALUES(2,-8348670503627585174,1.7985259077369639873e+09);
INSERT INTO "koog_labels" VALUES(2,-8103213994445355711,1.7985259077369639873e+09);
INSERT INTO "koog_labels" VALUES(6,-7563606863045479339,1.79852590874401307109e+09);
INSERT INTO "koog_labels" VALUES(4,-7416732252291334948,1.79852590794957399372e+09);
INSERT INTO "koog_labels" VALUES(6,-5672160400301525315,1.79852590874401307109e+09);
INSERT INTO "koog_labels" VALUES(2,-3946381537154160910,1.7985259077369639873e+09);
INSERT INTO "koog_labels" VALUES(1,-3946381537154160910,1.79852590775203704837e+09);
INSERT INTO "koog_labels" VALUES(2,897710853028155377,1.7985259077369639873e+09);
INSERT INTO "koog_labels" VALUES(1,897710853028155377,1.79852590775203704837e+09);
INSERT INTO "koog_labels" VALUES(5,969356624013805340,1798525908.44079);
INSERT INTO "koog_labels" VALUES(6,969356624013805340,1.79852590874401307109e+09);
INSERT INTO "koog_labels" VALUES(4,2566753317526258742,1.79852590794957399372e+09);
INSERT INTO "koog_labels" VALUES(6,2566753317526258742,1.79852590874401307109e+09);
INSERT INTO "koog_labels" VALUES(2,3829841177864755480,1.7985259077369639873e+09);
INSERT INTO "koog_labels" VALUES(7,4710377052133242147,1.79852590851258110999e+09);
INSERT INTO "koog_labels" VALUES(4,5157395348903212450,1.79852590794957399372e+09);
INSERT INTO "koog_labels" VALUES(3,5453170520573960718,1.79852590786446595192e+09);
INSERT INTO "koog_labels" VALUES(5,5813571684181898266,1798525908.44079);
INSERT INTO "koog_labels" VALUES(2,6220731661667791979,1.7985259077369639873e+09);
INSERT INTO "koog_labels" VALUES(1,6220731661667791979,1.79852590775203704837e+09);
INSERT INTO "koog_labels" VALUES(3,6220731661667791979,1.79852590786446595192e+09);
INSERT INTO "koog_labels" VALUES(4,6220731661667791979,1.79852590794957399372e+09);
INSERT INTO "koog_labels" VALUES(5,6220731661667791979,1798525908.44079);
INSERT INTO "koog_labels" VALUES(6,6220731661667791979,1.79852590874401307109e+09);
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
INSERT INTO "koog_sessions" VALUES(1,X'6F6C64',1798525907703544,55,1.79852590717414402964e+09,1.79852590775203704837e+09,40,'{"status":"completed","agent":"agent","metadata":{"tenant":"acme","title":"Refund 1."},"pending":[],"background":{},"request_id":null,"started":1798525907.586561,"supervisor":null,"signals":[],"wake_at":null,"usage":{},"moved_to":"old~c8b9fa004f772125"}');
INSERT INTO "koog_sessions" VALUES(2,X'6F6C647E63386239666130303466373732313235',1798525907736246,4,1.79852590773666596406e+09,1.7985259077369639873e+09,1,'{"status":"idle","agent":"","metadata":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"},"pending":[],"background":{},"request_id":null,"started":null,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":35,"output_tokens":3,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO "koog_sessions" VALUES(3,X'6F6464200020EDA080206964',1798525907767920,11,1.79852590777184891696e+09,1.79852590786446595192e+09,9,'{"status":"completed","agent":"agent","metadata":{"title":"Text with \u0000 and \ud800."},"pending":[],"background":{},"request_id":null,"started":1798525907.771849,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO "koog_sessions" VALUES(4,X'706175736564',1798525907883744,11,1.7985259078846819401e+09,1.79852590794957399372e+09,8,'{"status":"paused","agent":"agent","metadata":{"title":"Refund 3."},"pending":[{"id":"call_1397b9df79a80cc5d4a4","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?","approver":"","deadline":null,"background":false}],"background":{},"request_id":"r1","started":1798525907.884682,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO "koog_sessions" VALUES(5,X'77616974732F626F6F6B6564',1798525908406102,25,1.79852590826965188976e+09,1798525908.44079,17,'{"status":"completed","agent":"waiting","metadata":{"title":"do book"},"pending":[],"background":{},"request_id":null,"started":1798525908.269652,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO "koog_sessions" VALUES(6,X'77616974732F70616964',1798525908600217,21,1.79852590846083593371e+09,1.79852590874401307109e+09,14,'{"status":"paused","agent":"waiting","metadata":{"title":"do refund"},"pending":[],"background":{"call_ce496b7240daf411277c":"koog:call/waits/paid/0bc7e62c2f3e01e2ae6421e3ddab384f"},"request_id":"04b1e2a16c06b105","started":1798525908.608587,"supervisor":null,"signals":["paid"],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO "koog_sessions" VALUES(7,X'6B6F6F673A63616C6C2F77616974732F706169642F3062633765363263326633653031653261653634323165336464616233383466',1798525908511849,4,1.79852590851236605645e+09,1.79852590851258110999e+09,1,'{"status":"paused","agent":"waiting","metadata":{"title":"do refund","parent_thread_id":"waits/paid"},"pending":[{"id":"call_ce496b7240daf411277c","tool":"refund","arguments":{},"kind":"approval","prompt":"Run refund with {\"cents\": 9}?","approver":"staff","deadline":null,"background":false}],"background":{},"request_id":null,"started":1798525908.512438,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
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
CREATE INDEX koog_inbox_due ON koog_inbox (queue, due, number) WHERE due IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('koog_inbox',3);
COMMIT;
