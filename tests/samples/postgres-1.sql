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
INSERT INTO public.koog_entries VALUES (1, 1, '{"v":1,"seq":1,"run":"41e27be6fe5b9440","path":"","type":"metadata","time":1798219174.957395,"data":{"set":{"tenant":"acme"}}}');
INSERT INTO public.koog_entries VALUES (1, 2, '{"v":1,"seq":2,"run":"41e27be6fe5b9440","path":"","type":"run.start","time":1798219174.95751,"data":{"model":"mock:m","window":null,"input":{"role":"user","parts":[{"type":"text","text":"Refund 1."},{"type":"attachment","media_type":"image/png","data":"iVBORw=="}]},"strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (1, 3, '{"v":1,"seq":3,"run":"41e27be6fe5b9440","path":"/work#1","type":"node","time":1798219174.960143,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 4, '{"v":1,"seq":4,"run":"41e27be6fe5b9440","path":"/work#1/1","type":"step","time":1798219174.96852,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 5, '{"v":1,"seq":5,"run":"41e27be6fe5b9440","path":"/work#1/2","type":"message","time":1798219174.972023,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 6, '{"v":1,"seq":6,"run":"41e27be6fe5b9440","path":"/work#1/3","type":"model","time":1798219174.976163,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_07fbfd3331e6a69668e7","tool":"refund","arguments":{"order":1}}],"model":"mock:m"},"seconds":0.004}}');
INSERT INTO public.koog_entries VALUES (1, 7, '{"v":1,"seq":7,"run":"41e27be6fe5b9440","path":"/work#1/call:call_07fbfd3331e6a69668e7","type":"tool.paused","time":1798219174.978981,"data":{"id":"call_07fbfd3331e6a69668e7","tool":"refund","arguments":{"order":1},"kind":"approval","prompt":"Run refund with {\"order\": 1}?"}}');
INSERT INTO public.koog_entries VALUES (1, 8, '{"v":1,"seq":8,"run":"41e27be6fe5b9440","path":"","type":"run.end","time":1798219174.97908,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (1, 9, '{"v":1,"seq":9,"run":"41e27be6fe5b9440","path":"","type":"run.resume","time":1798219174.995381,"data":{"model":"mock:m","window":null}}');
INSERT INTO public.koog_entries VALUES (1, 10, '{"v":1,"seq":10,"run":"41e27be6fe5b9440","path":"","type":"decision","time":1798219174.995391,"data":{"id":"call_07fbfd3331e6a69668e7","decision":{"approve":true}}}');
INSERT INTO public.koog_entries VALUES (1, 11, '{"v":1,"seq":11,"run":"41e27be6fe5b9440","path":"/work#1/call:call_07fbfd3331e6a69668e7","type":"tool.start","time":1798219175.004219,"data":{"id":"call_07fbfd3331e6a69668e7","tool":"refund"}}');
INSERT INTO public.koog_entries VALUES (1, 12, '{"v":1,"seq":12,"run":"41e27be6fe5b9440","path":"/work#1/call:call_07fbfd3331e6a69668e7","type":"tool.result","time":1798219175.006133,"data":{"result":{"type":"result","id":"call_07fbfd3331e6a69668e7","tool":"refund","output":"refunded 1"}}}');
INSERT INTO public.koog_entries VALUES (1, 13, '{"v":1,"seq":13,"run":"41e27be6fe5b9440","path":"/work#1/4","type":"model","time":1798219175.012198,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}],"finish_reason":"stop","usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"},"seconds":0.0}}');
INSERT INTO public.koog_entries VALUES (1, 14, '{"v":1,"seq":14,"run":"41e27be6fe5b9440","path":"/__finish__#1","type":"node","time":1798219175.015979,"data":{"set":{"ticket":7},"value":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (1, 15, '{"v":1,"seq":15,"run":"41e27be6fe5b9440","path":"","type":"run.end","time":1798219175.019974,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (1, 16, '{"v":1,"seq":16,"run":"1ceafb48835d6124","path":"","type":"run.start","time":1798219175.03323,"data":{"model":"mock:m","window":null,"input":"Something refused.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (1, 17, '{"v":1,"seq":17,"run":"1ceafb48835d6124","path":"/work#1","type":"node","time":1798219175.035892,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 18, '{"v":1,"seq":18,"run":"1ceafb48835d6124","path":"/work#1/1","type":"step","time":1798219175.040206,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 19, '{"v":1,"seq":19,"run":"1ceafb48835d6124","path":"/work#1/2","type":"message","time":1798219175.043951,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 20, '{"v":1,"seq":20,"run":"1ceafb48835d6124","path":"/work#1/3","type":"model.discarded","time":1798219175.047988,"data":{"message":{"role":"assistant","parts":[],"finish_reason":"refusal","usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (1, 21, '{"v":1,"seq":21,"run":"1ceafb48835d6124","path":"","type":"retract","time":1798219175.048033,"data":{}}');
INSERT INTO public.koog_entries VALUES (1, 22, '{"v":1,"seq":22,"run":"1ceafb48835d6124","path":"","type":"run.end","time":1798219175.048042,"data":{"status":"failed","error":"mock:m gave no answer (refusal). Rephrase the request."}}');
INSERT INTO public.koog_entries VALUES (1, 23, '{"v":1,"seq":23,"run":"374e3d9e1ed4319c","path":"","type":"run.start","time":1798219175.057382,"data":{"model":"mock:m","window":null,"input":"Refund 2.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (1, 24, '{"v":1,"seq":24,"run":"374e3d9e1ed4319c","path":"/work#1","type":"node","time":1798219175.059893,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 25, '{"v":1,"seq":25,"run":"374e3d9e1ed4319c","path":"/work#1/1","type":"step","time":1798219175.064228,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 26, '{"v":1,"seq":26,"run":"374e3d9e1ed4319c","path":"/work#1/2","type":"message","time":1798219175.06798,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 27, '{"v":1,"seq":27,"run":"374e3d9e1ed4319c","path":"/work#1/3","type":"model","time":1798219175.072093,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_4a70cc09a586be3c582e","tool":"refund","arguments":{"order":2}}],"model":"mock:m"},"seconds":0.004}}');
INSERT INTO public.koog_entries VALUES (1, 28, '{"v":1,"seq":28,"run":"374e3d9e1ed4319c","path":"/work#1/call:call_4a70cc09a586be3c582e","type":"tool.paused","time":1798219175.076133,"data":{"id":"call_4a70cc09a586be3c582e","tool":"refund","arguments":{"order":2},"kind":"approval","prompt":"Run refund with {\"order\": 2}?"}}');
INSERT INTO public.koog_entries VALUES (1, 29, '{"v":1,"seq":29,"run":"374e3d9e1ed4319c","path":"","type":"run.end","time":1798219175.076212,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (1, 30, '{"v":1,"seq":30,"run":"8c866ce35f0545fb","path":"","type":"tool.closed","time":1798219175.089472,"data":{"result":{"type":"result","id":"call_4a70cc09a586be3c582e","tool":"refund","output":"This call was not run.","outcome":"not_run"}}}');
INSERT INTO public.koog_entries VALUES (1, 31, '{"v":1,"seq":31,"run":"8c866ce35f0545fb","path":"","type":"run.start","time":1798219175.089483,"data":{"model":"mock:m","window":null,"input":"Leave it.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (1, 32, '{"v":1,"seq":32,"run":"8c866ce35f0545fb","path":"/work#1","type":"node","time":1798219175.095107,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 33, '{"v":1,"seq":33,"run":"8c866ce35f0545fb","path":"/work#1/1","type":"step","time":1798219175.100356,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 34, '{"v":1,"seq":34,"run":"8c866ce35f0545fb","path":"/work#1/2","type":"message","time":1798219175.108075,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 35, '{"v":1,"seq":35,"run":"8c866ce35f0545fb","path":"/work#1/3","type":"model","time":1798219175.110606,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Left."}],"model":"mock:m"},"seconds":0.002}}');
INSERT INTO public.koog_entries VALUES (1, 36, '{"v":1,"seq":36,"run":"8c866ce35f0545fb","path":"/__finish__#1","type":"node","time":1798219175.116066,"data":{"set":{"ticket":7},"value":{"message":8}}}');
INSERT INTO public.koog_entries VALUES (1, 37, '{"v":1,"seq":37,"run":"8c866ce35f0545fb","path":"","type":"run.end","time":1798219175.120013,"data":{"status":"completed","answer":{"message":8}}}');
INSERT INTO public.koog_entries VALUES (1, 38, '{"v":1,"seq":38,"run":"1b98ab44579751f8","path":"","type":"edit","time":1798219175.13359,"data":{}}');
INSERT INTO public.koog_entries VALUES (19, 1, '{"v":1,"seq":1,"run":"","path":"","type":"metadata","time":1798219175.144653,"data":{"set":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"}}}');
INSERT INTO public.koog_entries VALUES (19, 2, '{"v":1,"seq":2,"run":"41e27be6fe5b9440","path":"","type":"model.discarded","time":1798219175.144697,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 3, '{"v":1,"seq":3,"run":"41e27be6fe5b9440","path":"","type":"model.discarded","time":1798219175.144715,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 4, '{"v":1,"seq":4,"run":"1ceafb48835d6124","path":"","type":"model.discarded","time":1798219175.144721,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 5, '{"v":1,"seq":5,"run":"374e3d9e1ed4319c","path":"","type":"model.discarded","time":1798219175.144726,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 6, '{"v":1,"seq":6,"run":"8c866ce35f0545fb","path":"","type":"model.discarded","time":1798219175.144731,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (19, 7, '{"v":1,"seq":7,"run":"","path":"","type":"replace","time":1798219175.144732,"data":{"messages":[{"role":"user","parts":[{"type":"text","text":"A summary."}]}]}}');
INSERT INTO public.koog_entries VALUES (1, 39, '{"v":1,"seq":39,"run":"1b98ab44579751f8","path":"","type":"redirect","time":1798219175.151957,"data":{"to":"old~997d5b1bfd02fd53"}}');
INSERT INTO public.koog_entries VALUES (22, 1, '{"v":1,"seq":1,"run":"607719efaa9254e4","path":"","type":"run.start","time":1798219175.164738,"data":{"model":"mock:m","window":null,"input":"Text with \u0000 and \ud800.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null}}');
INSERT INTO public.koog_entries VALUES (22, 2, '{"v":1,"seq":2,"run":"607719efaa9254e4","path":"/work#1","type":"node","time":1798219175.167957,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (22, 3, '{"v":1,"seq":3,"run":"607719efaa9254e4","path":"/work#1/1","type":"step","time":1798219175.172313,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (22, 4, '{"v":1,"seq":4,"run":"607719efaa9254e4","path":"/work#1/2","type":"message","time":1798219175.175982,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (22, 5, '{"v":1,"seq":5,"run":"607719efaa9254e4","path":"/work#1/3","type":"model","time":1798219175.179171,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}],"model":"mock:m"},"seconds":0.003}}');
INSERT INTO public.koog_entries VALUES (22, 6, '{"v":1,"seq":6,"run":"607719efaa9254e4","path":"/__finish__#1","type":"node","time":1798219175.184082,"data":{"set":{"ticket":7},"value":{"message":1}}}');
INSERT INTO public.koog_entries VALUES (22, 7, '{"v":1,"seq":7,"run":"607719efaa9254e4","path":"","type":"run.end","time":1798219175.188061,"data":{"status":"completed","answer":{"message":1}}}');
INSERT INTO public.koog_entries VALUES (25, 1, '{"v":1,"seq":1,"run":"faab0858d191235e","path":"","type":"run.start","time":1798219175.200779,"data":{"model":"mock:m","window":null,"input":"Refund 3.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":"r1"}}');
INSERT INTO public.koog_entries VALUES (25, 2, '{"v":1,"seq":2,"run":"faab0858d191235e","path":"/work#1","type":"node","time":1798219175.203922,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (25, 3, '{"v":1,"seq":3,"run":"faab0858d191235e","path":"/work#1/1","type":"step","time":1798219175.208242,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (25, 4, '{"v":1,"seq":4,"run":"faab0858d191235e","path":"/work#1/2","type":"message","time":1798219175.212005,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (25, 5, '{"v":1,"seq":5,"run":"faab0858d191235e","path":"/work#1/3","type":"model","time":1798219175.216116,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_2a06c3c9f4458a154666","tool":"refund","arguments":{"order":3}}],"model":"mock:m"},"seconds":0.004}}');
INSERT INTO public.koog_entries VALUES (25, 6, '{"v":1,"seq":6,"run":"faab0858d191235e","path":"/work#1/call:call_2a06c3c9f4458a154666","type":"tool.paused","time":1798219175.220118,"data":{"id":"call_2a06c3c9f4458a154666","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}}');
INSERT INTO public.koog_entries VALUES (25, 7, '{"v":1,"seq":7,"run":"faab0858d191235e","path":"","type":"run.end","time":1798219175.220199,"data":{"status":"paused"}}');
INSERT INTO public.koog_schema VALUES ('sessions', 1);
INSERT INTO public.koog_sessions VALUES (1, '\xcba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4', '\x6f6c64', 18, NULL, NULL, 39, 3, 1798219174.957395, 1798219175.151957);
INSERT INTO public.koog_sessions VALUES (19, '\x06677364c6db829a80b59c4d36594d7da1a7bb528349cef68feae6efc08da8e7', '\x6f6c647e39393764356231626664303266643533', 20, NULL, NULL, 7, 21, 1798219175.144653, 1798219175.144732);
INSERT INTO public.koog_sessions VALUES (22, '\x9feb881d24c8656f1ef07eb831d3a28f1c10dddade2a1e88ccfe96a304a6a778', '\x6f6464200020eda080206964', 23, NULL, NULL, 7, 24, 1798219175.164738, 1798219175.188061);
INSERT INTO public.koog_sessions VALUES (25, '\xa7a9dc5bcf71adb2edc202814060a5ab6fca515382e9f1133dcc47d52d9090a2', '\x706175736564', 26, NULL, NULL, 7, 27, 1798219175.200779, 1798219175.220199);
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
