SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.koog_refuse_old_writer() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
    RAISE 'This store has been upgraded. Upgrade koog-postgres, and restart this process';
END $$;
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
CREATE TABLE public.koog_inbox (
    number bigint DEFAULT nextval('public.koog_counter'::regclass) NOT NULL,
    digest bytea NOT NULL,
    posting uuid NOT NULL,
    item text NOT NULL
);
CREATE TABLE public.koog_labels (
    session bigint NOT NULL,
    label bigint NOT NULL,
    "time" double precision NOT NULL
);
CREATE TABLE public.koog_marks (
    session bigint NOT NULL,
    mark bigint NOT NULL,
    seq bigint NOT NULL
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
    updated double precision,
    appends bigint DEFAULT 0 NOT NULL,
    summary text
)
WITH (fillfactor='70');
CREATE TABLE public.koog_snapshots (
    session bigint NOT NULL,
    snapshot text NOT NULL
);
INSERT INTO public.koog_entries VALUES (1, 1, '{"v":2,"seq":1,"run":"a18733826b923ad5","path":"","type":"metadata","time":1798516084.2576,"data":{"set":{"tenant":"acme"}}}');
INSERT INTO public.koog_entries VALUES (1, 2, '{"v":2,"seq":2,"run":"a18733826b923ad5","path":"","type":"run.start","time":1798516084.257823,"data":{"model":"mock:m","window":null,"input":{"role":"user","parts":[{"type":"text","text":"Refund 1."},{"type":"attachment","media_type":"image/png","data":"iVBORw=="}]},"strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 3, '{"v":2,"seq":3,"run":"a18733826b923ad5","path":"/work#1","type":"node","time":1798516084.265103,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 4, '{"v":2,"seq":4,"run":"a18733826b923ad5","path":"/work#1/1","type":"step","time":1798516084.268426,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 5, '{"v":2,"seq":5,"run":"a18733826b923ad5","path":"/work#1/2","type":"failed","time":1798516084.271162,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 6, '{"v":2,"seq":6,"run":"a18733826b923ad5","path":"/work#1/3","type":"tool.call","time":1798516084.271205,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 7, '{"v":2,"seq":7,"run":"a18733826b923ad5","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798516084.271405,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 8, '{"v":2,"seq":8,"run":"a18733826b923ad5","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798516084.274227,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 9, '{"v":2,"seq":9,"run":"a18733826b923ad5","path":"/work#1/4","type":"message","time":1798516084.276314,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 10, '{"v":2,"seq":10,"run":"a18733826b923ad5","path":"/work#1/5","type":"model","time":1798516084.278571,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_6a60b4b56c7b3499ff0f","tool":"refund","arguments":{"order":1}}],"model":"mock:m"},"seconds":0.002}}');
INSERT INTO public.koog_entries VALUES (1, 11, '{"v":2,"seq":11,"run":"a18733826b923ad5","path":"/work#1/call:call_6a60b4b56c7b3499ff0f","type":"tool.paused","time":1798516084.280786,"data":{"id":"call_6a60b4b56c7b3499ff0f","tool":"refund","arguments":{"order":1},"kind":"approval","prompt":"Run refund with {\"order\": 1}?"}}');
INSERT INTO public.koog_entries VALUES (1, 12, '{"v":2,"seq":12,"run":"a18733826b923ad5","path":"","type":"run.end","time":1798516084.281033,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (1, 13, '{"v":2,"seq":13,"run":"a18733826b923ad5","path":"","type":"run.resume","time":1798516084.289703,"data":{"model":"mock:m","window":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 14, '{"v":2,"seq":14,"run":"a18733826b923ad5","path":"","type":"decision","time":1798516084.289744,"data":{"id":"call_6a60b4b56c7b3499ff0f","decision":{"approve":true}}}');
INSERT INTO public.koog_entries VALUES (1, 15, '{"v":2,"seq":15,"run":"a18733826b923ad5","path":"/work#1/call:call_6a60b4b56c7b3499ff0f","type":"tool.start","time":1798516084.294968,"data":{"id":"call_6a60b4b56c7b3499ff0f","tool":"refund"}}');
INSERT INTO public.koog_entries VALUES (1, 16, '{"v":2,"seq":16,"run":"a18733826b923ad5","path":"/work#1/call:call_6a60b4b56c7b3499ff0f","type":"tool.result","time":1798516084.2986,"data":{"result":{"type":"result","id":"call_6a60b4b56c7b3499ff0f","tool":"refund","output":"refunded 1"}}}');
INSERT INTO public.koog_entries VALUES (1, 17, '{"v":2,"seq":17,"run":"a18733826b923ad5","path":"/work#1/6","type":"model","time":1798516084.301191,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}],"finish_reason":"stop","usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"},"seconds":0.0}}');
INSERT INTO public.koog_entries VALUES (1, 18, '{"v":2,"seq":18,"run":"a18733826b923ad5","path":"/__finish__#1","type":"node","time":1798516084.303259,"data":{"value":{"message":3},"set":{"ticket":7}}}');
INSERT INTO public.koog_entries VALUES (1, 19, '{"v":2,"seq":19,"run":"a18733826b923ad5","path":"","type":"run.end","time":1798516084.305015,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (1, 20, '{"v":2,"seq":20,"run":"f71072ddaba7e50e","path":"","type":"run.start","time":1798516084.31105,"data":{"model":"mock:m","window":null,"input":"Something refused.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 21, '{"v":2,"seq":21,"run":"f71072ddaba7e50e","path":"/work#1","type":"node","time":1798516084.312963,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 22, '{"v":2,"seq":22,"run":"f71072ddaba7e50e","path":"/work#1/1","type":"step","time":1798516084.315439,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 23, '{"v":2,"seq":23,"run":"f71072ddaba7e50e","path":"/work#1/2","type":"failed","time":1798516084.316952,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 24, '{"v":2,"seq":24,"run":"f71072ddaba7e50e","path":"/work#1/3","type":"tool.call","time":1798516084.316976,"data":{"id":"call_58c47d96c8c72b5b32d5","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 25, '{"v":2,"seq":25,"run":"f71072ddaba7e50e","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.start","time":1798516084.317264,"data":{"id":"call_58c47d96c8c72b5b32d5","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 26, '{"v":2,"seq":26,"run":"f71072ddaba7e50e","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.result","time":1798516084.319077,"data":{"result":{"type":"result","id":"call_58c47d96c8c72b5b32d5","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 27, '{"v":2,"seq":27,"run":"f71072ddaba7e50e","path":"/work#1/4","type":"message","time":1798516084.320112,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 28, '{"v":2,"seq":28,"run":"f71072ddaba7e50e","path":"/work#1/5","type":"model.discarded","time":1798516084.321279,"data":{"message":{"role":"assistant","parts":[],"finish_reason":"refusal","usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (1, 29, '{"v":2,"seq":29,"run":"f71072ddaba7e50e","path":"","type":"withhold","time":1798516084.321495,"data":{"messages":["20.663bda854040a"]}}');
INSERT INTO public.koog_entries VALUES (1, 30, '{"v":2,"seq":30,"run":"f71072ddaba7e50e","path":"","type":"run.end","time":1798516084.321591,"data":{"status":"failed","error":"mock:m gave no answer (refusal). Rephrase the request."}}');
INSERT INTO public.koog_entries VALUES (1, 31, '{"v":2,"seq":31,"run":"0be7b22f2c36442a","path":"","type":"run.start","time":1798516084.327202,"data":{"model":"mock:m","window":null,"input":"Refund 2.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 32, '{"v":2,"seq":32,"run":"0be7b22f2c36442a","path":"/work#1","type":"node","time":1798516084.328821,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 33, '{"v":2,"seq":33,"run":"0be7b22f2c36442a","path":"/work#1/1","type":"step","time":1798516084.330058,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 34, '{"v":2,"seq":34,"run":"0be7b22f2c36442a","path":"/work#1/2","type":"failed","time":1798516084.331201,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 35, '{"v":2,"seq":35,"run":"0be7b22f2c36442a","path":"/work#1/3","type":"tool.call","time":1798516084.331216,"data":{"id":"call_69139ca078b33370a0a6","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 36, '{"v":2,"seq":36,"run":"0be7b22f2c36442a","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.start","time":1798516084.331437,"data":{"id":"call_69139ca078b33370a0a6","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 37, '{"v":2,"seq":37,"run":"0be7b22f2c36442a","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.result","time":1798516084.332754,"data":{"result":{"type":"result","id":"call_69139ca078b33370a0a6","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 38, '{"v":2,"seq":38,"run":"0be7b22f2c36442a","path":"/work#1/4","type":"message","time":1798516084.333932,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 39, '{"v":2,"seq":39,"run":"0be7b22f2c36442a","path":"/work#1/5","type":"model","time":1798516084.335443,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_f94ba6f1a771de4d9b5d","tool":"refund","arguments":{"order":2}}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO public.koog_entries VALUES (1, 40, '{"v":2,"seq":40,"run":"0be7b22f2c36442a","path":"/work#1/call:call_f94ba6f1a771de4d9b5d","type":"tool.paused","time":1798516084.336911,"data":{"id":"call_f94ba6f1a771de4d9b5d","tool":"refund","arguments":{"order":2},"kind":"approval","prompt":"Run refund with {\"order\": 2}?"}}');
INSERT INTO public.koog_entries VALUES (1, 41, '{"v":2,"seq":41,"run":"0be7b22f2c36442a","path":"","type":"run.end","time":1798516084.337046,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (1, 42, '{"v":2,"seq":42,"run":"d34b668f347551a4","path":"","type":"tool.closed","time":1798516084.342092,"data":{"result":{"type":"result","id":"call_f94ba6f1a771de4d9b5d","tool":"refund","output":"This call was not run.","outcome":"not_run"}}}');
INSERT INTO public.koog_entries VALUES (1, 43, '{"v":2,"seq":43,"run":"d34b668f347551a4","path":"","type":"run.start","time":1798516084.342196,"data":{"model":"mock:m","window":null,"input":"Leave it.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 44, '{"v":2,"seq":44,"run":"d34b668f347551a4","path":"/work#1","type":"node","time":1798516084.344109,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 45, '{"v":2,"seq":45,"run":"d34b668f347551a4","path":"/work#1/1","type":"step","time":1798516084.345636,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 46, '{"v":2,"seq":46,"run":"d34b668f347551a4","path":"/work#1/2","type":"failed","time":1798516084.346913,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 47, '{"v":2,"seq":47,"run":"d34b668f347551a4","path":"/work#1/3","type":"tool.call","time":1798516084.346932,"data":{"id":"call_b7114fa72579080289cf","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 48, '{"v":2,"seq":48,"run":"d34b668f347551a4","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.start","time":1798516084.347283,"data":{"id":"call_b7114fa72579080289cf","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 49, '{"v":2,"seq":49,"run":"d34b668f347551a4","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.result","time":1798516084.3487,"data":{"result":{"type":"result","id":"call_b7114fa72579080289cf","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 50, '{"v":2,"seq":50,"run":"d34b668f347551a4","path":"/work#1/4","type":"message","time":1798516084.349964,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 51, '{"v":2,"seq":51,"run":"d34b668f347551a4","path":"/work#1/5","type":"model","time":1798516084.351341,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Left."}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO public.koog_entries VALUES (1, 52, '{"v":2,"seq":52,"run":"d34b668f347551a4","path":"/__finish__#1","type":"node","time":1798516084.352872,"data":{"value":{"message":8},"set":{"ticket":7}}}');
INSERT INTO public.koog_entries VALUES (1, 53, '{"v":2,"seq":53,"run":"d34b668f347551a4","path":"","type":"run.end","time":1798516084.354264,"data":{"status":"completed","answer":{"message":8}}}');
INSERT INTO public.koog_entries VALUES (1, 54, '{"v":2,"seq":54,"run":"c1b0704b4444afe3","path":"","type":"edit","time":1798516084.363158,"data":{}}');
INSERT INTO public.koog_entries VALUES (19, 1, '{"v":2,"seq":1,"run":"","path":"","type":"metadata","time":1798516084.367937,"data":{"set":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"}}}');
INSERT INTO public.koog_entries VALUES (19, 2, '{"v":2,"seq":2,"run":"","path":"","type":"model.discarded","time":1798516084.368082,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"},"calls":3,"time":1798516084.351341}}');
INSERT INTO public.koog_entries VALUES (19, 3, '{"v":2,"seq":3,"run":"","path":"","type":"model.discarded","time":1798516084.368102,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":35,"output_tokens":3},"model":"mock:m"},"calls":2,"time":1798516084.321279}}');
INSERT INTO public.koog_entries VALUES (19, 4, '{"v":2,"seq":4,"run":"","path":"","type":"replace","time":1798516084.368128,"data":{"messages":[{"role":"user","parts":[{"type":"text","text":"A summary."}]}]}}');
INSERT INTO public.koog_entries VALUES (1, 55, '{"v":2,"seq":55,"run":"c1b0704b4444afe3","path":"","type":"redirect","time":1798516084.371187,"data":{"to":"old~3abdfbc0ac624ec4"}}');
INSERT INTO public.koog_entries VALUES (22, 1, '{"v":2,"seq":1,"run":"77455f766a67bebb","path":"","type":"run.start","time":1798516084.376475,"data":{"model":"mock:m","window":null,"input":"Text with \u0000 and \ud800.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (22, 2, '{"v":2,"seq":2,"run":"77455f766a67bebb","path":"/work#1","type":"node","time":1798516084.378557,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (22, 3, '{"v":2,"seq":3,"run":"77455f766a67bebb","path":"/work#1/1","type":"step","time":1798516084.380265,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (22, 4, '{"v":2,"seq":4,"run":"77455f766a67bebb","path":"/work#1/2","type":"failed","time":1798516084.382142,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (22, 5, '{"v":2,"seq":5,"run":"77455f766a67bebb","path":"/work#1/3","type":"tool.call","time":1798516084.382175,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (22, 6, '{"v":2,"seq":6,"run":"77455f766a67bebb","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798516084.382324,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (22, 7, '{"v":2,"seq":7,"run":"77455f766a67bebb","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798516084.384246,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (22, 8, '{"v":2,"seq":8,"run":"77455f766a67bebb","path":"/work#1/4","type":"message","time":1798516084.385584,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (22, 9, '{"v":2,"seq":9,"run":"77455f766a67bebb","path":"/work#1/5","type":"model","time":1798516084.3872,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}],"model":"mock:m"},"seconds":0.001}}');
INSERT INTO public.koog_entries VALUES (22, 10, '{"v":2,"seq":10,"run":"77455f766a67bebb","path":"/__finish__#1","type":"node","time":1798516084.388737,"data":{"value":{"message":1},"set":{"ticket":7}}}');
INSERT INTO public.koog_entries VALUES (22, 11, '{"v":2,"seq":11,"run":"77455f766a67bebb","path":"","type":"run.end","time":1798516084.390491,"data":{"status":"completed","answer":{"message":1}}}');
INSERT INTO public.koog_entries VALUES (25, 1, '{"v":2,"seq":1,"run":"ca10318c258f926c","path":"","type":"run.start","time":1798516084.395864,"data":{"model":"mock:m","window":null,"input":"Refund 3.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":"r1","agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (25, 2, '{"v":2,"seq":2,"run":"ca10318c258f926c","path":"/work#1","type":"node","time":1798516084.398434,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (25, 3, '{"v":2,"seq":3,"run":"ca10318c258f926c","path":"/work#1/1","type":"step","time":1798516084.400261,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (25, 4, '{"v":2,"seq":4,"run":"ca10318c258f926c","path":"/work#1/2","type":"failed","time":1798516084.40204,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (25, 5, '{"v":2,"seq":5,"run":"ca10318c258f926c","path":"/work#1/3","type":"tool.call","time":1798516084.402072,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (25, 6, '{"v":2,"seq":6,"run":"ca10318c258f926c","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798516084.402192,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (25, 7, '{"v":2,"seq":7,"run":"ca10318c258f926c","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798516084.404097,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (25, 8, '{"v":2,"seq":8,"run":"ca10318c258f926c","path":"/work#1/4","type":"message","time":1798516084.405622,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (25, 9, '{"v":2,"seq":9,"run":"ca10318c258f926c","path":"/work#1/5","type":"model","time":1798516084.408055,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_13600cd84cd718c49460","tool":"refund","arguments":{"order":3}}],"model":"mock:m"},"seconds":0.002}}');
INSERT INTO public.koog_entries VALUES (25, 10, '{"v":2,"seq":10,"run":"ca10318c258f926c","path":"/work#1/call:call_13600cd84cd718c49460","type":"tool.paused","time":1798516084.409853,"data":{"id":"call_13600cd84cd718c49460","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}}');
INSERT INTO public.koog_entries VALUES (25, 11, '{"v":2,"seq":11,"run":"ca10318c258f926c","path":"","type":"run.end","time":1798516084.409987,"data":{"status":"paused"}}');
INSERT INTO public.koog_labels VALUES (19, 3829841177864755480, 1798516084.368128);
INSERT INTO public.koog_labels VALUES (19, 6220731661667791979, 1798516084.368128);
INSERT INTO public.koog_labels VALUES (19, -8103213994445355711, 1798516084.368128);
INSERT INTO public.koog_labels VALUES (19, -3946381537154160910, 1798516084.368128);
INSERT INTO public.koog_labels VALUES (19, 897710853028155377, 1798516084.368128);
INSERT INTO public.koog_labels VALUES (19, -8348670503627585174, 1798516084.368128);
INSERT INTO public.koog_labels VALUES (1, 6220731661667791979, 1798516084.371187);
INSERT INTO public.koog_labels VALUES (1, -9048168083436876575, 1798516084.371187);
INSERT INTO public.koog_labels VALUES (1, -3946381537154160910, 1798516084.371187);
INSERT INTO public.koog_labels VALUES (1, 897710853028155377, 1798516084.371187);
INSERT INTO public.koog_labels VALUES (22, 6220731661667791979, 1798516084.390491);
INSERT INTO public.koog_labels VALUES (22, -9048168083436876575, 1798516084.390491);
INSERT INTO public.koog_labels VALUES (22, 5453170520573960718, 1798516084.390491);
INSERT INTO public.koog_labels VALUES (25, 6220731661667791979, 1798516084.409987);
INSERT INTO public.koog_labels VALUES (25, 2566753317526258742, 1798516084.409987);
INSERT INTO public.koog_labels VALUES (25, -7416732252291334948, 1798516084.409987);
INSERT INTO public.koog_schema VALUES ('sessions', 2);
INSERT INTO public.koog_sessions VALUES (25, '\xa7a9dc5bcf71adb2edc202814060a5ab6fca515382e9f1133dcc47d52d9090a2', '\x706175736564', 26, NULL, NULL, 11, 27, 1798516084.395864, 1798516084.409987, 8, '{"status":"paused","agent":"agent","metadata":{"title":"Refund 3."},"pending":[{"id":"call_13600cd84cd718c49460","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}],"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO public.koog_sessions VALUES (22, '\x9feb881d24c8656f1ef07eb831d3a28f1c10dddade2a1e88ccfe96a304a6a778', '\x6f6464200020eda080206964', 23, NULL, NULL, 11, 24, 1798516084.376475, 1798516084.390491, 9, '{"status":"completed","agent":"agent","metadata":{"title":"Text with \u0000 and \ud800."},"pending":[],"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO public.koog_sessions VALUES (19, '\x826fcee8c137158247bb292e3f8b4f2c29df9ba918821097305b9a3972c52086', '\x6f6c647e33616264666263306163363234656334', 20, NULL, NULL, 4, 21, 1798516084.367937, 1798516084.368128, 1, '{"status":"idle","agent":"","metadata":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"},"pending":[],"usage":{"input_tokens":35,"output_tokens":3,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO public.koog_sessions VALUES (1, '\xcba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4', '\x6f6c64', 18, NULL, NULL, 55, 3, 1798516084.2576, 1798516084.371187, 40, '{"status":"completed","agent":"agent","metadata":{"tenant":"acme","title":"Refund 1."},"pending":[],"usage":{},"moved_to":"old~3abdfbc0ac624ec4"}');
SELECT pg_catalog.setval('public.koog_counter', 27, true);
ALTER TABLE ONLY public.koog_entries
    ADD CONSTRAINT koog_entries_pkey PRIMARY KEY (session, seq);
ALTER TABLE ONLY public.koog_inbox
    ADD CONSTRAINT koog_inbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.koog_inbox
    ADD CONSTRAINT koog_inbox_posting_key UNIQUE (posting);
ALTER TABLE ONLY public.koog_labels
    ADD CONSTRAINT koog_labels_pkey PRIMARY KEY (session, label);
ALTER TABLE ONLY public.koog_marks
    ADD CONSTRAINT koog_marks_pkey PRIMARY KEY (session, mark, seq);
ALTER TABLE ONLY public.koog_schema
    ADD CONSTRAINT koog_schema_pkey PRIMARY KEY (component);
ALTER TABLE ONLY public.koog_sessions
    ADD CONSTRAINT koog_sessions_born_key UNIQUE (born);
ALTER TABLE ONLY public.koog_sessions
    ADD CONSTRAINT koog_sessions_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.koog_sessions
    ADD CONSTRAINT koog_sessions_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.koog_snapshots
    ADD CONSTRAINT koog_snapshots_pkey PRIMARY KEY (session);
CREATE INDEX koog_inbox_by_session ON public.koog_inbox USING btree (digest, number);
CREATE INDEX koog_labels_by_number ON public.koog_labels USING btree (label, session);
CREATE INDEX koog_labels_by_time ON public.koog_labels USING btree (label, "time", session);
CREATE INDEX koog_sessions_outdated ON public.koog_sessions USING btree (number) WHERE (summary IS NULL);
CREATE INDEX koog_sessions_prefix ON public.koog_sessions USING btree (substr(id, 1, 256));
CREATE TRIGGER koog_refuse_old_writer BEFORE UPDATE OF entries ON public.koog_sessions FOR EACH ROW WHEN ((new.appends = old.appends)) EXECUTE FUNCTION public.koog_refuse_old_writer();
ALTER TABLE ONLY public.koog_entries
    ADD CONSTRAINT koog_entries_session_fkey FOREIGN KEY (session) REFERENCES public.koog_sessions(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.koog_labels
    ADD CONSTRAINT koog_labels_session_fkey FOREIGN KEY (session) REFERENCES public.koog_sessions(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.koog_marks
    ADD CONSTRAINT koog_marks_session_fkey FOREIGN KEY (session) REFERENCES public.koog_sessions(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.koog_snapshots
    ADD CONSTRAINT koog_snapshots_session_fkey FOREIGN KEY (session) REFERENCES public.koog_sessions(number) ON DELETE CASCADE;
