SELECT pg_catalog.set_config('search_path', '', false);
CREATE SEQUENCE public.koog_counter
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.koog_entries (
    session bigint NOT NULL,
    seq bigint NOT NULL,
    line text NOT NULL
);
CREATE TABLE public.koog_schema (
    component text NOT NULL,
    version integer NOT NULL
);
CREATE TABLE public.koog_sessions (
    number bigint DEFAULT nextval('public.koog_counter'::regclass) NOT NULL,
    digest bytea NOT NULL,
    id bytea NOT NULL,
    token bigint NOT NULL,
    owner uuid,
    expires timestamp with time zone,
    entries bigint DEFAULT 0 NOT NULL,
    born bigint,
    created double precision,
    updated double precision
)
WITH (fillfactor='70');
INSERT INTO public.koog_entries VALUES (1, 1, '{"v":1,"seq":1,"run":"b6c91a2eb5fb2cec","path":"","type":"metadata","time":1798225010.1163,"data":{"set":{"tenant":"acme"}}}');
INSERT INTO public.koog_entries VALUES (1, 2, '{"v":1,"seq":2,"run":"b6c91a2eb5fb2cec","path":"","type":"run.start","time":1798225010.116517,"data":{"model":"mock:m","window":null,"input":{"role":"user","parts":[{"type":"text","text":"Refund 1."},{"type":"attachment","media_type":"image/png","data":"iVBORw=="}]},"strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (1, 3, '{"v":1,"seq":3,"run":"b6c91a2eb5fb2cec","path":"/work#1","type":"node","time":1798225010.120675,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 4, '{"v":1,"seq":4,"run":"b6c91a2eb5fb2cec","path":"/work#1/1","type":"step","time":1798225010.123526,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 5, '{"v":1,"seq":5,"run":"b6c91a2eb5fb2cec","path":"/work#1/2","type":"failed","time":1798225010.126055,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 6, '{"v":1,"seq":6,"run":"b6c91a2eb5fb2cec","path":"/work#1/3","type":"tool.call","time":1798225010.126069,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 7, '{"v":1,"seq":7,"run":"b6c91a2eb5fb2cec","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798225010.126209,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 8, '{"v":1,"seq":8,"run":"b6c91a2eb5fb2cec","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798225010.12856,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 9, '{"v":1,"seq":9,"run":"b6c91a2eb5fb2cec","path":"/work#1/4","type":"message","time":1798225010.130401,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 10, '{"v":1,"seq":10,"run":"b6c91a2eb5fb2cec","path":"/work#1/5","type":"model","time":1798225010.13268,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_e62a9ba98b8b0b27217a","tool":"refund","arguments":{"order":1}}],"model":"mock:m"},"seconds":0.002}}');
INSERT INTO public.koog_entries VALUES (1, 11, '{"v":1,"seq":11,"run":"b6c91a2eb5fb2cec","path":"/work#1/call:call_e62a9ba98b8b0b27217a","type":"tool.paused","time":1798225010.134441,"data":{"id":"call_e62a9ba98b8b0b27217a","tool":"refund","arguments":{"order":1},"kind":"approval","prompt":"Run refund with {\"order\": 1}?"}}');
INSERT INTO public.koog_entries VALUES (1, 12, '{"v":1,"seq":12,"run":"b6c91a2eb5fb2cec","path":"","type":"run.end","time":1798225010.134636,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (1, 13, '{"v":1,"seq":13,"run":"b6c91a2eb5fb2cec","path":"","type":"run.resume","time":1798225010.140358,"data":{"model":"mock:m","window":null}}');
INSERT INTO public.koog_entries VALUES (1, 14, '{"v":1,"seq":14,"run":"b6c91a2eb5fb2cec","path":"","type":"decision","time":1798225010.140374,"data":{"id":"call_e62a9ba98b8b0b27217a","decision":{"approve":true}}}');
INSERT INTO public.koog_entries VALUES (1, 15, '{"v":1,"seq":15,"run":"b6c91a2eb5fb2cec","path":"/work#1/call:call_e62a9ba98b8b0b27217a","type":"tool.start","time":1798225010.144127,"data":{"id":"call_e62a9ba98b8b0b27217a","tool":"refund"}}');
INSERT INTO public.koog_entries VALUES (1, 16, '{"v":1,"seq":16,"run":"b6c91a2eb5fb2cec","path":"/work#1/call:call_e62a9ba98b8b0b27217a","type":"tool.result","time":1798225010.146303,"data":{"result":{"type":"result","id":"call_e62a9ba98b8b0b27217a","tool":"refund","output":"refunded 1"}}}');
INSERT INTO public.koog_entries VALUES (1, 17, '{"v":1,"seq":17,"run":"b6c91a2eb5fb2cec","path":"/work#1/6","type":"model","time":1798225010.148111,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}],"finish_reason":"stop","usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"},"seconds":0.0}}');
INSERT INTO public.koog_entries VALUES (1, 18, '{"v":1,"seq":18,"run":"b6c91a2eb5fb2cec","path":"/__finish__#1","type":"node","time":1798225010.149105,"data":{"set":{"ticket":7},"value":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (1, 19, '{"v":1,"seq":19,"run":"b6c91a2eb5fb2cec","path":"","type":"run.end","time":1798225010.150047,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (1, 20, '{"v":1,"seq":20,"run":"b9174e057935402e","path":"","type":"run.start","time":1798225010.155549,"data":{"model":"mock:m","window":null,"input":"Something refused.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (1, 21, '{"v":1,"seq":21,"run":"b9174e057935402e","path":"/work#1","type":"node","time":1798225010.156827,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 22, '{"v":1,"seq":22,"run":"b9174e057935402e","path":"/work#1/1","type":"step","time":1798225010.158324,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 23, '{"v":1,"seq":23,"run":"b9174e057935402e","path":"/work#1/2","type":"failed","time":1798225010.159952,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 24, '{"v":1,"seq":24,"run":"b9174e057935402e","path":"/work#1/3","type":"tool.call","time":1798225010.159969,"data":{"id":"call_58c47d96c8c72b5b32d5","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 25, '{"v":1,"seq":25,"run":"b9174e057935402e","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.start","time":1798225010.16007,"data":{"id":"call_58c47d96c8c72b5b32d5","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 26, '{"v":1,"seq":26,"run":"b9174e057935402e","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.result","time":1798225010.161768,"data":{"result":{"type":"result","id":"call_58c47d96c8c72b5b32d5","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 27, '{"v":1,"seq":27,"run":"b9174e057935402e","path":"/work#1/4","type":"message","time":1798225010.162929,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 28, '{"v":1,"seq":28,"run":"b9174e057935402e","path":"/work#1/5","type":"model.discarded","time":1798225010.164261,"data":{"message":{"role":"assistant","parts":[],"finish_reason":"refusal","usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (1, 29, '{"v":1,"seq":29,"run":"b9174e057935402e","path":"","type":"retract","time":1798225010.164341,"data":{}}');
INSERT INTO public.koog_entries VALUES (1, 30, '{"v":1,"seq":30,"run":"b9174e057935402e","path":"","type":"run.end","time":1798225010.164378,"data":{"status":"failed","error":"mock:m gave no answer (refusal). Rephrase the request."}}');
INSERT INTO public.koog_entries VALUES (1, 31, '{"v":1,"seq":31,"run":"2eb004beafcc62a9","path":"","type":"run.start","time":1798225010.170932,"data":{"model":"mock:m","window":null,"input":"Refund 2.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (1, 32, '{"v":1,"seq":32,"run":"2eb004beafcc62a9","path":"/work#1","type":"node","time":1798225010.172251,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 33, '{"v":1,"seq":33,"run":"2eb004beafcc62a9","path":"/work#1/1","type":"step","time":1798225010.173733,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 34, '{"v":1,"seq":34,"run":"2eb004beafcc62a9","path":"/work#1/2","type":"failed","time":1798225010.175302,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 35, '{"v":1,"seq":35,"run":"2eb004beafcc62a9","path":"/work#1/3","type":"tool.call","time":1798225010.175317,"data":{"id":"call_69139ca078b33370a0a6","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 36, '{"v":1,"seq":36,"run":"2eb004beafcc62a9","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.start","time":1798225010.175413,"data":{"id":"call_69139ca078b33370a0a6","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 37, '{"v":1,"seq":37,"run":"2eb004beafcc62a9","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.result","time":1798225010.177316,"data":{"result":{"type":"result","id":"call_69139ca078b33370a0a6","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 38, '{"v":1,"seq":38,"run":"2eb004beafcc62a9","path":"/work#1/4","type":"message","time":1798225010.178431,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 39, '{"v":1,"seq":39,"run":"2eb004beafcc62a9","path":"/work#1/5","type":"model","time":1798225010.179771,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_ce3d2eb5992fd3f42654","tool":"refund","arguments":{"order":2}}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO public.koog_entries VALUES (1, 40, '{"v":1,"seq":40,"run":"2eb004beafcc62a9","path":"/work#1/call:call_ce3d2eb5992fd3f42654","type":"tool.paused","time":1798225010.181082,"data":{"id":"call_ce3d2eb5992fd3f42654","tool":"refund","arguments":{"order":2},"kind":"approval","prompt":"Run refund with {\"order\": 2}?"}}');
INSERT INTO public.koog_entries VALUES (1, 41, '{"v":1,"seq":41,"run":"2eb004beafcc62a9","path":"","type":"run.end","time":1798225010.181261,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (1, 42, '{"v":1,"seq":42,"run":"84505b06c74cfa94","path":"","type":"tool.closed","time":1798225010.188534,"data":{"result":{"type":"result","id":"call_ce3d2eb5992fd3f42654","tool":"refund","output":"This call was not run.","outcome":"not_run"}}}');
INSERT INTO public.koog_entries VALUES (1, 43, '{"v":1,"seq":43,"run":"84505b06c74cfa94","path":"","type":"run.start","time":1798225010.188557,"data":{"model":"mock:m","window":null,"input":"Leave it.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (1, 44, '{"v":1,"seq":44,"run":"84505b06c74cfa94","path":"/work#1","type":"node","time":1798225010.189941,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 45, '{"v":1,"seq":45,"run":"84505b06c74cfa94","path":"/work#1/1","type":"step","time":1798225010.19139,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 46, '{"v":1,"seq":46,"run":"84505b06c74cfa94","path":"/work#1/2","type":"failed","time":1798225010.19308,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 47, '{"v":1,"seq":47,"run":"84505b06c74cfa94","path":"/work#1/3","type":"tool.call","time":1798225010.193095,"data":{"id":"call_b7114fa72579080289cf","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 48, '{"v":1,"seq":48,"run":"84505b06c74cfa94","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.start","time":1798225010.193221,"data":{"id":"call_b7114fa72579080289cf","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 49, '{"v":1,"seq":49,"run":"84505b06c74cfa94","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.result","time":1798225010.194894,"data":{"result":{"type":"result","id":"call_b7114fa72579080289cf","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 50, '{"v":1,"seq":50,"run":"84505b06c74cfa94","path":"/work#1/4","type":"message","time":1798225010.196063,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 51, '{"v":1,"seq":51,"run":"84505b06c74cfa94","path":"/work#1/5","type":"model","time":1798225010.197464,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Left."}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO public.koog_entries VALUES (1, 52, '{"v":1,"seq":52,"run":"84505b06c74cfa94","path":"/__finish__#1","type":"node","time":1798225010.198516,"data":{"set":{"ticket":7},"value":{"message":8}}}');
INSERT INTO public.koog_entries VALUES (1, 53, '{"v":1,"seq":53,"run":"84505b06c74cfa94","path":"","type":"run.end","time":1798225010.199539,"data":{"status":"completed","answer":{"message":8}}}');
INSERT INTO public.koog_entries VALUES (1, 54, '{"v":1,"seq":54,"run":"1ad8112bc264908f","path":"","type":"edit","time":1798225010.206956,"data":{}}');
INSERT INTO public.koog_entries VALUES (19, 1, '{"v":1,"seq":1,"run":"","path":"","type":"metadata","time":1798225010.209887,"data":{"set":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"}}}');
INSERT INTO public.koog_entries VALUES (19, 2, '{"v":1,"seq":2,"run":"b6c91a2eb5fb2cec","path":"","type":"model.discarded","time":1798225010.209955,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 3, '{"v":1,"seq":3,"run":"b6c91a2eb5fb2cec","path":"","type":"model.discarded","time":1798225010.209984,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 4, '{"v":1,"seq":4,"run":"b9174e057935402e","path":"","type":"model.discarded","time":1798225010.210008,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 5, '{"v":1,"seq":5,"run":"2eb004beafcc62a9","path":"","type":"model.discarded","time":1798225010.210027,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 6, '{"v":1,"seq":6,"run":"84505b06c74cfa94","path":"","type":"model.discarded","time":1798225010.210047,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 7, '{"v":1,"seq":7,"run":"","path":"","type":"replace","time":1798225010.210053,"data":{"messages":[{"role":"user","parts":[{"type":"text","text":"A summary."}]}]}}');
INSERT INTO public.koog_entries VALUES (1, 55, '{"v":1,"seq":55,"run":"1ad8112bc264908f","path":"","type":"redirect","time":1798225010.213243,"data":{"to":"old~3de1fa86d713ec47"}}');
INSERT INTO public.koog_entries VALUES (22, 1, '{"v":1,"seq":1,"run":"9e8549a8fc1ff40e","path":"","type":"run.start","time":1798225010.217811,"data":{"model":"mock:m","window":null,"input":"Text with \u0000 and \ud800.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (22, 2, '{"v":1,"seq":2,"run":"9e8549a8fc1ff40e","path":"/work#1","type":"node","time":1798225010.219086,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (22, 3, '{"v":1,"seq":3,"run":"9e8549a8fc1ff40e","path":"/work#1/1","type":"step","time":1798225010.220641,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (22, 4, '{"v":1,"seq":4,"run":"9e8549a8fc1ff40e","path":"/work#1/2","type":"failed","time":1798225010.222379,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (22, 5, '{"v":1,"seq":5,"run":"9e8549a8fc1ff40e","path":"/work#1/3","type":"tool.call","time":1798225010.222395,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (22, 6, '{"v":1,"seq":6,"run":"9e8549a8fc1ff40e","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798225010.222495,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (22, 7, '{"v":1,"seq":7,"run":"9e8549a8fc1ff40e","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798225010.224266,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (22, 8, '{"v":1,"seq":8,"run":"9e8549a8fc1ff40e","path":"/work#1/4","type":"message","time":1798225010.225583,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (22, 9, '{"v":1,"seq":9,"run":"9e8549a8fc1ff40e","path":"/work#1/5","type":"model","time":1798225010.226831,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO public.koog_entries VALUES (22, 10, '{"v":1,"seq":10,"run":"9e8549a8fc1ff40e","path":"/__finish__#1","type":"node","time":1798225010.227857,"data":{"set":{"ticket":7},"value":{"message":1}}}');
INSERT INTO public.koog_entries VALUES (22, 11, '{"v":1,"seq":11,"run":"9e8549a8fc1ff40e","path":"","type":"run.end","time":1798225010.228955,"data":{"status":"completed","answer":{"message":1}}}');
INSERT INTO public.koog_entries VALUES (25, 1, '{"v":1,"seq":1,"run":"cd434320100aa801","path":"","type":"run.start","time":1798225010.233124,"data":{"model":"mock:m","window":null,"input":"Refund 3.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":"r1"}}');
INSERT INTO public.koog_entries VALUES (25, 2, '{"v":1,"seq":2,"run":"cd434320100aa801","path":"/work#1","type":"node","time":1798225010.234509,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (25, 3, '{"v":1,"seq":3,"run":"cd434320100aa801","path":"/work#1/1","type":"step","time":1798225010.236128,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (25, 4, '{"v":1,"seq":4,"run":"cd434320100aa801","path":"/work#1/2","type":"failed","time":1798225010.237904,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (25, 5, '{"v":1,"seq":5,"run":"cd434320100aa801","path":"/work#1/3","type":"tool.call","time":1798225010.23792,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (25, 6, '{"v":1,"seq":6,"run":"cd434320100aa801","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798225010.23802,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (25, 7, '{"v":1,"seq":7,"run":"cd434320100aa801","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798225010.239821,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (25, 8, '{"v":1,"seq":8,"run":"cd434320100aa801","path":"/work#1/4","type":"message","time":1798225010.241177,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (25, 9, '{"v":1,"seq":9,"run":"cd434320100aa801","path":"/work#1/5","type":"model","time":1798225010.242596,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_c95fcd78746cc82d1521","tool":"refund","arguments":{"order":3}}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO public.koog_entries VALUES (25, 10, '{"v":1,"seq":10,"run":"cd434320100aa801","path":"/work#1/call:call_c95fcd78746cc82d1521","type":"tool.paused","time":1798225010.243923,"data":{"id":"call_c95fcd78746cc82d1521","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}}');
INSERT INTO public.koog_entries VALUES (25, 11, '{"v":1,"seq":11,"run":"cd434320100aa801","path":"","type":"run.end","time":1798225010.244128,"data":{"status":"paused"}}');
INSERT INTO public.koog_schema VALUES ('sessions', 1);
INSERT INTO public.koog_sessions VALUES (19, '\x452bbfdd61dc1dad053dea9b84f341fea886a5f8884d9d2b9302471ceabfac98', '\x6f6c647e33646531666138366437313365633437', 20, NULL, NULL, 7, 21, 1798225010.209887, 1798225010.210053);
INSERT INTO public.koog_sessions VALUES (1, '\xcba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4', '\x6f6c64', 18, NULL, NULL, 55, 3, 1798225010.1163, 1798225010.213243);
INSERT INTO public.koog_sessions VALUES (22, '\x9feb881d24c8656f1ef07eb831d3a28f1c10dddade2a1e88ccfe96a304a6a778', '\x6f6464200020eda080206964', 23, NULL, NULL, 11, 24, 1798225010.217811, 1798225010.228955);
INSERT INTO public.koog_sessions VALUES (25, '\xa7a9dc5bcf71adb2edc202814060a5ab6fca515382e9f1133dcc47d52d9090a2', '\x706175736564', 26, NULL, NULL, 11, 27, 1798225010.233124, 1798225010.244128);
SELECT pg_catalog.setval('public.koog_counter', 27, true);
ALTER TABLE ONLY public.koog_entries
    ADD CONSTRAINT koog_entries_pkey PRIMARY KEY (session, seq);
ALTER TABLE ONLY public.koog_schema
    ADD CONSTRAINT koog_schema_pkey PRIMARY KEY (component);
ALTER TABLE ONLY public.koog_sessions
    ADD CONSTRAINT koog_sessions_born_key UNIQUE (born);
ALTER TABLE ONLY public.koog_sessions
    ADD CONSTRAINT koog_sessions_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.koog_sessions
    ADD CONSTRAINT koog_sessions_pkey PRIMARY KEY (number);
CREATE INDEX koog_sessions_prefix ON public.koog_sessions USING btree (substr(id, 1, 256));
ALTER TABLE ONLY public.koog_entries
    ADD CONSTRAINT koog_entries_session_fkey FOREIGN KEY (session) REFERENCES public.koog_sessions(number) ON DELETE CASCADE;
