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
    id bytea NOT NULL,
    posting uuid NOT NULL,
    queue bigint NOT NULL,
    due double precision,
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
INSERT INTO public.koog_entries VALUES (1, 1, '{"v":2,"seq":1,"run":"1de9b415398e5f0e","path":"","type":"metadata","time":1798525913.675456,"data":{"set":{"tenant":"acme"}}}');
INSERT INTO public.koog_entries VALUES (1, 2, '{"v":2,"seq":2,"run":"1de9b415398e5f0e","path":"","type":"run.start","time":1798525913.675769,"data":{"model":"mock:m","window":null,"input":{"role":"user","parts":[{"type":"text","text":"Refund 1."},{"type":"attachment","media_type":"image/png","data":"iVBORw=="}]},"strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 3, '{"v":2,"seq":3,"run":"1de9b415398e5f0e","path":"/work#1","type":"node","time":1798525913.69565,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 4, '{"v":2,"seq":4,"run":"1de9b415398e5f0e","path":"/work#1/1","type":"step","time":1798525913.718348,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 5, '{"v":2,"seq":5,"run":"1de9b415398e5f0e","path":"/work#1/2","type":"failed","time":1798525913.72295,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 6, '{"v":2,"seq":6,"run":"1de9b415398e5f0e","path":"/work#1/3","type":"tool.call","time":1798525913.722981,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 7, '{"v":2,"seq":7,"run":"1de9b415398e5f0e","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798525913.723197,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 8, '{"v":2,"seq":8,"run":"1de9b415398e5f0e","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798525913.735649,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 9, '{"v":2,"seq":9,"run":"1de9b415398e5f0e","path":"/work#1/4","type":"message","time":1798525913.742496,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 10, '{"v":2,"seq":10,"run":"1de9b415398e5f0e","path":"/work#1/5","type":"model","time":1798525913.748008,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_eae26340c002a30d2d5c","tool":"refund","arguments":{"order":1}}],"model":"mock:m"},"seconds":0.005}}');
INSERT INTO public.koog_entries VALUES (1, 11, '{"v":2,"seq":11,"run":"1de9b415398e5f0e","path":"/work#1/call:call_eae26340c002a30d2d5c","type":"tool.paused","time":1798525913.756236,"data":{"id":"call_eae26340c002a30d2d5c","tool":"refund","arguments":{"order":1},"kind":"approval","prompt":"Run refund with {\"order\": 1}?"}}');
INSERT INTO public.koog_entries VALUES (1, 12, '{"v":2,"seq":12,"run":"1de9b415398e5f0e","path":"","type":"run.end","time":1798525913.756549,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (1, 13, '{"v":2,"seq":13,"run":"1de9b415398e5f0e","path":"","type":"run.resume","time":1798525913.795363,"data":{"model":"mock:m","window":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 14, '{"v":2,"seq":14,"run":"1de9b415398e5f0e","path":"","type":"decision","time":1798525913.795418,"data":{"id":"call_eae26340c002a30d2d5c","decision":{"approve":true}}}');
INSERT INTO public.koog_entries VALUES (1, 15, '{"v":2,"seq":15,"run":"1de9b415398e5f0e","path":"/work#1/call:call_eae26340c002a30d2d5c","type":"tool.start","time":1798525913.811438,"data":{"id":"call_eae26340c002a30d2d5c","tool":"refund"}}');
INSERT INTO public.koog_entries VALUES (1, 16, '{"v":2,"seq":16,"run":"1de9b415398e5f0e","path":"/work#1/call:call_eae26340c002a30d2d5c","type":"tool.result","time":1798525913.823407,"data":{"result":{"type":"result","id":"call_eae26340c002a30d2d5c","tool":"refund","output":"refunded 1"}}}');
INSERT INTO public.koog_entries VALUES (1, 17, '{"v":2,"seq":17,"run":"1de9b415398e5f0e","path":"/work#1/6","type":"model","time":1798525913.827551,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}],"finish_reason":"stop","usage":{"input_tokens":30,"output_tokens":2},"model":"mock:m"},"seconds":0.0}}');
INSERT INTO public.koog_entries VALUES (1, 18, '{"v":2,"seq":18,"run":"1de9b415398e5f0e","path":"/__finish__#1","type":"node","time":1798525913.830618,"data":{"value":{"message":3},"set":{"ticket":7}}}');
INSERT INTO public.koog_entries VALUES (1, 19, '{"v":2,"seq":19,"run":"1de9b415398e5f0e","path":"","type":"run.end","time":1798525913.833417,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (1, 20, '{"v":2,"seq":20,"run":"bd09e46ce2662393","path":"","type":"run.start","time":1798525913.855243,"data":{"model":"mock:m","window":null,"input":"Something refused.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 21, '{"v":2,"seq":21,"run":"bd09e46ce2662393","path":"/work#1","type":"node","time":1798525913.859696,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 22, '{"v":2,"seq":22,"run":"bd09e46ce2662393","path":"/work#1/1","type":"step","time":1798525913.866953,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 23, '{"v":2,"seq":23,"run":"bd09e46ce2662393","path":"/work#1/2","type":"failed","time":1798525913.875641,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 24, '{"v":2,"seq":24,"run":"bd09e46ce2662393","path":"/work#1/3","type":"tool.call","time":1798525913.875692,"data":{"id":"call_58c47d96c8c72b5b32d5","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 25, '{"v":2,"seq":25,"run":"bd09e46ce2662393","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.start","time":1798525913.876182,"data":{"id":"call_58c47d96c8c72b5b32d5","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 26, '{"v":2,"seq":26,"run":"bd09e46ce2662393","path":"/work#1/3/call:call_58c47d96c8c72b5b32d5","type":"tool.result","time":1798525913.886346,"data":{"result":{"type":"result","id":"call_58c47d96c8c72b5b32d5","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 27, '{"v":2,"seq":27,"run":"bd09e46ce2662393","path":"/work#1/4","type":"message","time":1798525913.891776,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 28, '{"v":2,"seq":28,"run":"bd09e46ce2662393","path":"/work#1/5","type":"model.discarded","time":1798525913.899658,"data":{"message":{"role":"assistant","parts":[],"finish_reason":"refusal","usage":{"input_tokens":5,"output_tokens":1},"model":"mock:m"}}}');
INSERT INTO public.koog_entries VALUES (1, 29, '{"v":2,"seq":29,"run":"bd09e46ce2662393","path":"","type":"withhold","time":1798525913.899861,"data":{"messages":["20.663bff236f50b"]}}');
INSERT INTO public.koog_entries VALUES (1, 30, '{"v":2,"seq":30,"run":"bd09e46ce2662393","path":"","type":"run.end","time":1798525913.899953,"data":{"status":"failed","error":"mock:m gave no answer (refusal). Rephrase the request."}}');
INSERT INTO public.koog_entries VALUES (1, 31, '{"v":2,"seq":31,"run":"8440a447761624d5","path":"","type":"run.start","time":1798525913.943934,"data":{"model":"mock:m","window":null,"input":"Refund 2.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 32, '{"v":2,"seq":32,"run":"8440a447761624d5","path":"/work#1","type":"node","time":1798525913.951748,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 33, '{"v":2,"seq":33,"run":"8440a447761624d5","path":"/work#1/1","type":"step","time":1798525913.96378,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 34, '{"v":2,"seq":34,"run":"8440a447761624d5","path":"/work#1/2","type":"failed","time":1798525913.971964,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 35, '{"v":2,"seq":35,"run":"8440a447761624d5","path":"/work#1/3","type":"tool.call","time":1798525913.971996,"data":{"id":"call_69139ca078b33370a0a6","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 36, '{"v":2,"seq":36,"run":"8440a447761624d5","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.start","time":1798525913.972429,"data":{"id":"call_69139ca078b33370a0a6","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 37, '{"v":2,"seq":37,"run":"8440a447761624d5","path":"/work#1/3/call:call_69139ca078b33370a0a6","type":"tool.result","time":1798525913.990677,"data":{"result":{"type":"result","id":"call_69139ca078b33370a0a6","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 38, '{"v":2,"seq":38,"run":"8440a447761624d5","path":"/work#1/4","type":"message","time":1798525913.993921,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 39, '{"v":2,"seq":39,"run":"8440a447761624d5","path":"/work#1/5","type":"model","time":1798525914.003938,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_c9a21239befbab17e281","tool":"refund","arguments":{"order":2}}],"model":"mock:m"},"seconds":0.01}}');
INSERT INTO public.koog_entries VALUES (1, 40, '{"v":2,"seq":40,"run":"8440a447761624d5","path":"/work#1/call:call_c9a21239befbab17e281","type":"tool.paused","time":1798525914.012224,"data":{"id":"call_c9a21239befbab17e281","tool":"refund","arguments":{"order":2},"kind":"approval","prompt":"Run refund with {\"order\": 2}?"}}');
INSERT INTO public.koog_entries VALUES (1, 41, '{"v":2,"seq":41,"run":"8440a447761624d5","path":"","type":"run.end","time":1798525914.012467,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (1, 42, '{"v":2,"seq":42,"run":"170b2733abc40ae5","path":"","type":"tool.closed","time":1798525914.032945,"data":{"result":{"type":"result","id":"call_c9a21239befbab17e281","tool":"refund","output":"This call was not run.","outcome":"not_run"}}}');
INSERT INTO public.koog_entries VALUES (1, 43, '{"v":2,"seq":43,"run":"170b2733abc40ae5","path":"","type":"run.start","time":1798525914.033098,"data":{"model":"mock:m","window":null,"input":"Leave it.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (1, 44, '{"v":2,"seq":44,"run":"170b2733abc40ae5","path":"/work#1","type":"node","time":1798525914.041746,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (1, 45, '{"v":2,"seq":45,"run":"170b2733abc40ae5","path":"/work#1/1","type":"step","time":1798525914.051472,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (1, 46, '{"v":2,"seq":46,"run":"170b2733abc40ae5","path":"/work#1/2","type":"failed","time":1798525914.057918,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (1, 47, '{"v":2,"seq":47,"run":"170b2733abc40ae5","path":"/work#1/3","type":"tool.call","time":1798525914.057962,"data":{"id":"call_b7114fa72579080289cf","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (1, 48, '{"v":2,"seq":48,"run":"170b2733abc40ae5","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.start","time":1798525914.058589,"data":{"id":"call_b7114fa72579080289cf","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (1, 49, '{"v":2,"seq":49,"run":"170b2733abc40ae5","path":"/work#1/3/call:call_b7114fa72579080289cf","type":"tool.result","time":1798525914.069179,"data":{"result":{"type":"result","id":"call_b7114fa72579080289cf","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (1, 50, '{"v":2,"seq":50,"run":"170b2733abc40ae5","path":"/work#1/4","type":"message","time":1798525914.074033,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (1, 51, '{"v":2,"seq":51,"run":"170b2733abc40ae5","path":"/work#1/5","type":"model","time":1798525914.077384,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Left."}],"model":"mock:m"},"seconds":0.003}}');
INSERT INTO public.koog_entries VALUES (1, 52, '{"v":2,"seq":52,"run":"170b2733abc40ae5","path":"/__finish__#1","type":"node","time":1798525914.080624,"data":{"value":{"message":8},"set":{"ticket":7}}}');
INSERT INTO public.koog_entries VALUES (1, 53, '{"v":2,"seq":53,"run":"170b2733abc40ae5","path":"","type":"run.end","time":1798525914.08535,"data":{"status":"completed","answer":{"message":8}}}');
INSERT INTO public.koog_entries VALUES (1, 54, '{"v":2,"seq":54,"run":"ec923a0a68dbb700","path":"","type":"edit","time":1798525914.116557,"data":{}}');
INSERT INTO public.koog_entries VALUES (19, 1, '{"v":2,"seq":1,"run":"","path":"","type":"metadata","time":1798525914.141182,"data":{"set":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"}}}');
INSERT INTO public.koog_entries VALUES (19, 2, '{"v":2,"seq":2,"run":"","path":"","type":"model.discarded","time":1798525914.141417,"data":{"message":{"role":"assistant","parts":[],"model":"mock:m"},"calls":3,"time":1798525914.077384}}');
INSERT INTO public.koog_entries VALUES (19, 3, '{"v":2,"seq":3,"run":"","path":"","type":"model.discarded","time":1798525914.141438,"data":{"message":{"role":"assistant","parts":[],"usage":{"input_tokens":35,"output_tokens":3},"model":"mock:m"},"calls":2,"time":1798525913.899658}}');
INSERT INTO public.koog_entries VALUES (19, 4, '{"v":2,"seq":4,"run":"","path":"","type":"replace","time":1798525914.141478,"data":{"messages":[{"role":"user","parts":[{"type":"text","text":"A summary."}]}]}}');
INSERT INTO public.koog_entries VALUES (1, 55, '{"v":2,"seq":55,"run":"ec923a0a68dbb700","path":"","type":"redirect","time":1798525914.159519,"data":{"to":"old~a6df69fa75383eeb"}}');
INSERT INTO public.koog_entries VALUES (22, 1, '{"v":2,"seq":1,"run":"8b35b476b45e15f3","path":"","type":"run.start","time":1798525914.178477,"data":{"model":"mock:m","window":null,"input":"Text with \u0000 and \ud800.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":null,"agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (22, 2, '{"v":2,"seq":2,"run":"8b35b476b45e15f3","path":"/work#1","type":"node","time":1798525914.186468,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (22, 3, '{"v":2,"seq":3,"run":"8b35b476b45e15f3","path":"/work#1/1","type":"step","time":1798525914.192704,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (22, 4, '{"v":2,"seq":4,"run":"8b35b476b45e15f3","path":"/work#1/2","type":"failed","time":1798525914.199829,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (22, 5, '{"v":2,"seq":5,"run":"8b35b476b45e15f3","path":"/work#1/3","type":"tool.call","time":1798525914.19987,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (22, 6, '{"v":2,"seq":6,"run":"8b35b476b45e15f3","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798525914.200033,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (22, 7, '{"v":2,"seq":7,"run":"8b35b476b45e15f3","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798525914.207524,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (22, 8, '{"v":2,"seq":8,"run":"8b35b476b45e15f3","path":"/work#1/4","type":"message","time":1798525914.210164,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (22, 9, '{"v":2,"seq":9,"run":"8b35b476b45e15f3","path":"/work#1/5","type":"model","time":1798525914.213196,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}],"model":"mock:m"},"seconds":0.003}}');
INSERT INTO public.koog_entries VALUES (22, 10, '{"v":2,"seq":10,"run":"8b35b476b45e15f3","path":"/__finish__#1","type":"node","time":1798525914.22385,"data":{"value":{"message":1},"set":{"ticket":7}}}');
INSERT INTO public.koog_entries VALUES (22, 11, '{"v":2,"seq":11,"run":"8b35b476b45e15f3","path":"","type":"run.end","time":1798525914.227013,"data":{"status":"completed","answer":{"message":1}}}');
INSERT INTO public.koog_entries VALUES (25, 1, '{"v":2,"seq":1,"run":"cb5036d55f33da08","path":"","type":"run.start","time":1798525914.253548,"data":{"model":"mock:m","window":null,"input":"Refund 3.","strategy":"sample","graph":{"edges":[["__start__","work",""],["work","__finish__",""]],"branches":[]},"request_id":"r1","agent":"agent"}}');
INSERT INTO public.koog_entries VALUES (25, 2, '{"v":2,"seq":2,"run":"cb5036d55f33da08","path":"/work#1","type":"node","time":1798525914.264128,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (25, 3, '{"v":2,"seq":3,"run":"cb5036d55f33da08","path":"/work#1/1","type":"step","time":1798525914.283454,"data":{"name":"ticket","value":7}}');
INSERT INTO public.koog_entries VALUES (25, 4, '{"v":2,"seq":4,"run":"cb5036d55f33da08","path":"/work#1/2","type":"failed","time":1798525914.295763,"data":{"error":"builtins:ZeroDivisionError"}}');
INSERT INTO public.koog_entries VALUES (25, 5, '{"v":2,"seq":5,"run":"cb5036d55f33da08","path":"/work#1/3","type":"tool.call","time":1798525914.295809,"data":{"id":"call_b8fc73fff9180f090a12","name":"clock","arguments":{}}}');
INSERT INTO public.koog_entries VALUES (25, 6, '{"v":2,"seq":6,"run":"cb5036d55f33da08","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.start","time":1798525914.295968,"data":{"id":"call_b8fc73fff9180f090a12","tool":"clock"}}');
INSERT INTO public.koog_entries VALUES (25, 7, '{"v":2,"seq":7,"run":"cb5036d55f33da08","path":"/work#1/3/call:call_b8fc73fff9180f090a12","type":"tool.result","time":1798525914.307768,"data":{"result":{"type":"result","id":"call_b8fc73fff9180f090a12","tool":"clock","output":"null"},"aside":true}}');
INSERT INTO public.koog_entries VALUES (25, 8, '{"v":2,"seq":8,"run":"cb5036d55f33da08","path":"/work#1/4","type":"message","time":1798525914.310708,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (25, 9, '{"v":2,"seq":9,"run":"cb5036d55f33da08","path":"/work#1/5","type":"model","time":1798525914.316112,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_6f615c1a8f4d00bd0af7","tool":"refund","arguments":{"order":3}}],"model":"mock:m"},"seconds":0.005}}');
INSERT INTO public.koog_entries VALUES (25, 10, '{"v":2,"seq":10,"run":"cb5036d55f33da08","path":"/work#1/call:call_6f615c1a8f4d00bd0af7","type":"tool.paused","time":1798525914.319613,"data":{"id":"call_6f615c1a8f4d00bd0af7","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?"}}');
INSERT INTO public.koog_entries VALUES (25, 11, '{"v":2,"seq":11,"run":"cb5036d55f33da08","path":"","type":"run.end","time":1798525914.319846,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (28, 1, '{"v":2,"seq":1,"run":"ec7c8571f3a889cb","path":"","type":"run.start","time":1798525914.351587,"data":{"model":"mock:m","window":null,"input":"do book","strategy":"single_run","graph":{"edges":[["__start__","call_llm",""],["call_llm","execute_tools","on_tool_calls"],["call_llm","__finish__","on_assistant_message"],["execute_tools","send_results",""],["send_results","execute_tools","on_tool_calls"],["send_results","__finish__","on_assistant_message"]],"branches":[]},"request_id":null,"agent":"waiting"}}');
INSERT INTO public.koog_entries VALUES (28, 2, '{"v":2,"seq":2,"run":"ec7c8571f3a889cb","path":"/call_llm#1","type":"node","time":1798525914.359487,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (28, 3, '{"v":2,"seq":3,"run":"ec7c8571f3a889cb","path":"/call_llm#1/1","type":"message","time":1798525914.35963,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (28, 4, '{"v":2,"seq":4,"run":"ec7c8571f3a889cb","path":"/call_llm#1/2","type":"model","time":1798525914.371222,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_cef7df24880c9d2ddc7a","tool":"book","arguments":{}}],"model":"mock:m"},"seconds":0.011}}');
INSERT INTO public.koog_entries VALUES (28, 5, '{"v":2,"seq":5,"run":"ec7c8571f3a889cb","path":"/execute_tools#1","type":"node","time":1798525914.375884,"data":{"value":{"message":1}}}');
INSERT INTO public.koog_entries VALUES (28, 6, '{"v":2,"seq":6,"run":"ec7c8571f3a889cb","path":"/execute_tools#1/call:call_cef7df24880c9d2ddc7a","type":"tool.start","time":1798525914.376152,"data":{"id":"call_cef7df24880c9d2ddc7a","tool":"book"}}');
INSERT INTO public.koog_entries VALUES (28, 7, '{"v":2,"seq":7,"run":"ec7c8571f3a889cb","path":"/execute_tools#1/call:call_cef7df24880c9d2ddc7a","type":"tool.result","time":1798525914.387581,"data":{"result":{"type":"result","id":"call_cef7df24880c9d2ddc7a","tool":"book","output":"refunded"},"undo":{"arguments":{},"json":false,"kept":null}}}');
INSERT INTO public.koog_entries VALUES (28, 8, '{"v":2,"seq":8,"run":"ec7c8571f3a889cb","path":"/send_results#1","type":"node","time":1798525914.395608,"data":{"value":[{"result":2}]}}');
INSERT INTO public.koog_entries VALUES (28, 9, '{"v":2,"seq":9,"run":"ec7c8571f3a889cb","path":"/send_results#1/1","type":"model","time":1798525914.396024,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Result: refunded"}],"model":"mock:m"},"seconds":0.0}}');
INSERT INTO public.koog_entries VALUES (28, 10, '{"v":2,"seq":10,"run":"ec7c8571f3a889cb","path":"/__finish__#1","type":"node","time":1798525914.399443,"data":{"value":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (28, 11, '{"v":2,"seq":11,"run":"ec7c8571f3a889cb","path":"","type":"run.end","time":1798525914.399619,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (28, 12, '{"v":2,"seq":12,"run":"de9ecce2cfd36fc0","path":"","type":"run.start","time":1798525914.423404,"data":{"model":"mock:m","window":null,"input":"do book","strategy":"single_run","graph":{"edges":[["__start__","call_llm",""],["call_llm","execute_tools","on_tool_calls"],["call_llm","__finish__","on_assistant_message"],["execute_tools","send_results",""],["send_results","execute_tools","on_tool_calls"],["send_results","__finish__","on_assistant_message"]],"branches":[]},"request_id":null,"agent":"waiting"}}');
INSERT INTO public.koog_entries VALUES (28, 13, '{"v":2,"seq":13,"run":"de9ecce2cfd36fc0","path":"/call_llm#1","type":"node","time":1798525914.430776,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (28, 14, '{"v":2,"seq":14,"run":"de9ecce2cfd36fc0","path":"/call_llm#1/1","type":"message","time":1798525914.430909,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (28, 15, '{"v":2,"seq":15,"run":"de9ecce2cfd36fc0","path":"/call_llm#1/2","type":"model","time":1798525914.436292,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_37e9447c2c0d1a659766","tool":"book","arguments":{}}],"model":"mock:m"},"seconds":0.005}}');
INSERT INTO public.koog_entries VALUES (28, 16, '{"v":2,"seq":16,"run":"de9ecce2cfd36fc0","path":"/execute_tools#1","type":"node","time":1798525914.447145,"data":{"value":{"message":5}}}');
INSERT INTO public.koog_entries VALUES (28, 17, '{"v":2,"seq":17,"run":"de9ecce2cfd36fc0","path":"/execute_tools#1/call:call_37e9447c2c0d1a659766","type":"tool.start","time":1798525914.447451,"data":{"id":"call_37e9447c2c0d1a659766","tool":"book"}}');
INSERT INTO public.koog_entries VALUES (28, 18, '{"v":2,"seq":18,"run":"de9ecce2cfd36fc0","path":"/execute_tools#1/call:call_37e9447c2c0d1a659766","type":"tool.result","time":1798525914.455392,"data":{"result":{"type":"result","id":"call_37e9447c2c0d1a659766","tool":"book","output":"refunded"},"undo":{"arguments":{},"json":false,"kept":null}}}');
INSERT INTO public.koog_entries VALUES (28, 19, '{"v":2,"seq":19,"run":"de9ecce2cfd36fc0","path":"/send_results#1","type":"node","time":1798525914.458568,"data":{"value":[{"result":6}]}}');
INSERT INTO public.koog_entries VALUES (28, 20, '{"v":2,"seq":20,"run":"de9ecce2cfd36fc0","path":"/send_results#1/1","type":"model","time":1798525914.458976,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Result: refunded"}],"model":"mock:m"},"seconds":0.0}}');
INSERT INTO public.koog_entries VALUES (28, 21, '{"v":2,"seq":21,"run":"de9ecce2cfd36fc0","path":"/__finish__#1","type":"node","time":1798525914.465734,"data":{"value":{"message":7}}}');
INSERT INTO public.koog_entries VALUES (28, 22, '{"v":2,"seq":22,"run":"de9ecce2cfd36fc0","path":"","type":"run.end","time":1798525914.465923,"data":{"status":"completed","answer":{"message":7}}}');
INSERT INTO public.koog_entries VALUES (28, 23, '{"v":2,"seq":23,"run":"a0c2d3699868a171","path":"/call:call_37e9447c2c0d1a659766","type":"undo.start","time":1798525914.501666,"data":{"id":"call_37e9447c2c0d1a659766"}}');
INSERT INTO public.koog_entries VALUES (28, 24, '{"v":2,"seq":24,"run":"a0c2d3699868a171","path":"/call:call_37e9447c2c0d1a659766","type":"undo.result","time":1798525914.511405,"data":{"id":"call_37e9447c2c0d1a659766"}}');
INSERT INTO public.koog_entries VALUES (28, 25, '{"v":2,"seq":25,"run":"","path":"","type":"rewind","time":1798525914.520298,"data":{"to":11}}');
INSERT INTO public.koog_entries VALUES (37, 1, '{"v":2,"seq":1,"run":"1fc267fb5418b410","path":"","type":"run.start","time":1798525914.548296,"data":{"model":"mock:m","window":null,"input":"do refund","strategy":"single_run","graph":{"edges":[["__start__","call_llm",""],["call_llm","execute_tools","on_tool_calls"],["call_llm","__finish__","on_assistant_message"],["execute_tools","send_results",""],["send_results","execute_tools","on_tool_calls"],["send_results","__finish__","on_assistant_message"]],"branches":[]},"request_id":null,"agent":"waiting"}}');
INSERT INTO public.koog_entries VALUES (37, 2, '{"v":2,"seq":2,"run":"1fc267fb5418b410","path":"/call_llm#1","type":"node","time":1798525914.552917,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (37, 3, '{"v":2,"seq":3,"run":"1fc267fb5418b410","path":"/call_llm#1/1","type":"message","time":1798525914.553064,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (37, 4, '{"v":2,"seq":4,"run":"1fc267fb5418b410","path":"/call_llm#1/2","type":"model","time":1798525914.560144,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_55ed801953fe81ce0daa","tool":"refund","arguments":{}}],"model":"mock:m"},"seconds":0.007}}');
INSERT INTO public.koog_entries VALUES (37, 5, '{"v":2,"seq":5,"run":"1fc267fb5418b410","path":"/execute_tools#1","type":"node","time":1798525914.566258,"data":{"value":{"message":1}}}');
INSERT INTO public.koog_entries VALUES (37, 6, '{"v":2,"seq":6,"run":"1fc267fb5418b410","path":"/execute_tools#1/call:call_55ed801953fe81ce0daa","type":"tool.start","time":1798525914.566585,"data":{"id":"call_55ed801953fe81ce0daa","tool":"refund","idempotent":true}}');
INSERT INTO public.koog_entries VALUES (37, 7, '{"v":2,"seq":7,"run":"1fc267fb5418b410","path":"/execute_tools#1/call:call_55ed801953fe81ce0daa","type":"background","time":1798525914.571947,"data":{"id":"call_55ed801953fe81ce0daa","tool":"refund","session":"koog:call/waits/paid/483efbef8310640083bc9f19b6729034","owner":"waits/paid","approver":"staff"}}');
INSERT INTO public.koog_entries VALUES (40, 1, '{"v":2,"seq":1,"run":"","path":"","type":"metadata","time":1798525914.590683,"data":{"set":{"title":"do refund","parent_thread_id":"waits/paid"}}}');
INSERT INTO public.koog_entries VALUES (40, 2, '{"v":2,"seq":2,"run":"1fc267fb5418b410","path":"","type":"run.start","time":1798525914.590754,"data":{"model":"mock:m","window":null,"input":{"role":"assistant","parts":[{"type":"call","id":"call_55ed801953fe81ce0daa","tool":"refund","arguments":{}}]},"strategy":"background","graph":null,"request_id":null,"agent":"waiting"}}');
INSERT INTO public.koog_entries VALUES (40, 3, '{"v":2,"seq":3,"run":"1fc267fb5418b410","path":"/call:call_55ed801953fe81ce0daa","type":"tool.paused","time":1798525914.590851,"data":{"id":"call_55ed801953fe81ce0daa","tool":"refund","arguments":{},"kind":"approval","prompt":"Run refund with {\"cents\": 9}?","approver":"staff"}}');
INSERT INTO public.koog_entries VALUES (40, 4, '{"v":2,"seq":4,"run":"1fc267fb5418b410","path":"","type":"run.end","time":1798525914.590906,"data":{"status":"paused"}}');
INSERT INTO public.koog_entries VALUES (37, 8, '{"v":2,"seq":8,"run":"1fc267fb5418b410","path":"/execute_tools#1/call:call_55ed801953fe81ce0daa","type":"tool.result","time":1798525914.605758,"data":{"result":{"type":"result","id":"call_55ed801953fe81ce0daa","tool":"refund","output":"The call waits for approval in the background, and has not run yet. Its outcome will come in a later message. Do not call it again, and go on without it."}}}');
INSERT INTO public.koog_entries VALUES (37, 9, '{"v":2,"seq":9,"run":"1fc267fb5418b410","path":"/send_results#1","type":"node","time":1798525914.608396,"data":{"value":[{"result":2}]}}');
INSERT INTO public.koog_entries VALUES (37, 10, '{"v":2,"seq":10,"run":"1fc267fb5418b410","path":"/send_results#1/1","type":"model","time":1798525914.612374,"data":{"message":{"role":"assistant","parts":[{"type":"text","text":"Result: The call waits for approval in the background, and has not run yet. Its outcome will come in a later message. Do not call it again, and go on without it."}],"model":"mock:m"},"seconds":0.0}}');
INSERT INTO public.koog_entries VALUES (37, 11, '{"v":2,"seq":11,"run":"1fc267fb5418b410","path":"/__finish__#1","type":"node","time":1798525914.617406,"data":{"value":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (37, 12, '{"v":2,"seq":12,"run":"1fc267fb5418b410","path":"","type":"run.end","time":1798525914.61759,"data":{"status":"completed","answer":{"message":3}}}');
INSERT INTO public.koog_entries VALUES (37, 13, '{"v":2,"seq":13,"run":"a8a21a7e5339563e","path":"","type":"run.start","time":1798525914.681885,"data":{"model":"mock:m","window":null,"input":"do collect","strategy":"single_run","graph":{"edges":[["__start__","call_llm",""],["call_llm","execute_tools","on_tool_calls"],["call_llm","__finish__","on_assistant_message"],["execute_tools","send_results",""],["send_results","execute_tools","on_tool_calls"],["send_results","__finish__","on_assistant_message"]],"branches":[]},"request_id":"9a8e244f27f95202","agent":"waiting","supervisor":""}}');
INSERT INTO public.koog_entries VALUES (37, 14, '{"v":2,"seq":14,"run":"a8a21a7e5339563e","path":"/call_llm#1","type":"node","time":1798525914.686975,"data":{"value":{"input":true}}}');
INSERT INTO public.koog_entries VALUES (37, 15, '{"v":2,"seq":15,"run":"a8a21a7e5339563e","path":"/call_llm#1/1","type":"message","time":1798525914.687216,"data":{"input":true}}');
INSERT INTO public.koog_entries VALUES (37, 16, '{"v":2,"seq":16,"run":"a8a21a7e5339563e","path":"/call_llm#1/2","type":"model","time":1798525914.696478,"data":{"message":{"role":"assistant","parts":[{"type":"call","id":"call_e6ce2f262ca7c1e59df1","tool":"collect","arguments":{}}],"model":"mock:m"},"seconds":0.009}}');
INSERT INTO public.koog_entries VALUES (37, 17, '{"v":2,"seq":17,"run":"a8a21a7e5339563e","path":"/execute_tools#1","type":"node","time":1798525914.702414,"data":{"value":{"message":5}}}');
INSERT INTO public.koog_entries VALUES (37, 18, '{"v":2,"seq":18,"run":"a8a21a7e5339563e","path":"/execute_tools#1/call:call_e6ce2f262ca7c1e59df1","type":"tool.start","time":1798525914.70264,"data":{"id":"call_e6ce2f262ca7c1e59df1","tool":"collect","idempotent":true}}');
INSERT INTO public.koog_entries VALUES (37, 19, '{"v":2,"seq":19,"run":"a8a21a7e5339563e","path":"/execute_tools#1/call:call_e6ce2f262ca7c1e59df1/1","type":"wait.end","time":1798525914.708967,"data":{}}');
INSERT INTO public.koog_entries VALUES (37, 20, '{"v":2,"seq":20,"run":"a8a21a7e5339563e","path":"/execute_tools#1/call:call_e6ce2f262ca7c1e59df1/2","type":"wait","time":1798525914.716586,"data":{"signal":"paid"}}');
INSERT INTO public.koog_entries VALUES (37, 21, '{"v":2,"seq":21,"run":"a8a21a7e5339563e","path":"","type":"run.end","time":1798525914.716815,"data":{"status":"paused"}}');
INSERT INTO public.koog_inbox VALUES (47, '\x03c163a9f4265420be28c5e5867949e2b6912fecddff6502f8deac129f846f0c', '\x77616974732f70616964', '84a42dfd-b31a-4161-a2aa-2462436c5a59', 928695251527104096, 0, '{"kind":"message","name":"","value":"Thanks.","id":"fe810c09fdf011c7","time":1798525914.7360985,"at":null,"metadata":{}}');
INSERT INTO public.koog_inbox VALUES (48, '\x03c163a9f4265420be28c5e5867949e2b6912fecddff6502f8deac129f846f0c', '\x77616974732f70616964', '0e344310-b019-4bc7-bf4d-80c6a2c86f11', 928695251527104096, 0, '{"kind":"signal","name":"paid","value":"in full","id":"cf3c6a7b0c9961fd","time":1798525914.7504249,"at":null,"metadata":{}}');
INSERT INTO public.koog_labels VALUES (19, 3829841177864755480, 1798525914.141478);
INSERT INTO public.koog_labels VALUES (19, 6220731661667791979, 1798525914.141478);
INSERT INTO public.koog_labels VALUES (19, -8103213994445355711, 1798525914.141478);
INSERT INTO public.koog_labels VALUES (19, -3946381537154160910, 1798525914.141478);
INSERT INTO public.koog_labels VALUES (19, 897710853028155377, 1798525914.141478);
INSERT INTO public.koog_labels VALUES (19, -8348670503627585174, 1798525914.141478);
INSERT INTO public.koog_labels VALUES (1, 6220731661667791979, 1798525914.159519);
INSERT INTO public.koog_labels VALUES (1, -9048168083436876575, 1798525914.159519);
INSERT INTO public.koog_labels VALUES (1, -3946381537154160910, 1798525914.159519);
INSERT INTO public.koog_labels VALUES (1, 897710853028155377, 1798525914.159519);
INSERT INTO public.koog_labels VALUES (22, 6220731661667791979, 1798525914.227013);
INSERT INTO public.koog_labels VALUES (22, -9048168083436876575, 1798525914.227013);
INSERT INTO public.koog_labels VALUES (22, 5453170520573960718, 1798525914.227013);
INSERT INTO public.koog_labels VALUES (25, 6220731661667791979, 1798525914.319846);
INSERT INTO public.koog_labels VALUES (25, 2566753317526258742, 1798525914.319846);
INSERT INTO public.koog_labels VALUES (25, -7416732252291334948, 1798525914.319846);
INSERT INTO public.koog_labels VALUES (25, -8775605514899779573, 1798525914.319846);
INSERT INTO public.koog_labels VALUES (25, 5157395348903212450, 1798525914.319846);
INSERT INTO public.koog_labels VALUES (28, 6220731661667791979, 1798525914.520298);
INSERT INTO public.koog_labels VALUES (28, -9048168083436876575, 1798525914.520298);
INSERT INTO public.koog_labels VALUES (28, 969356624013805340, 1798525914.520298);
INSERT INTO public.koog_labels VALUES (28, 5813571684181898266, 1798525914.520298);
INSERT INTO public.koog_labels VALUES (40, 4710377052133242147, 1798525914.590906);
INSERT INTO public.koog_labels VALUES (37, 6220731661667791979, 1798525914.716815);
INSERT INTO public.koog_labels VALUES (37, 2566753317526258742, 1798525914.716815);
INSERT INTO public.koog_labels VALUES (37, 969356624013805340, 1798525914.716815);
INSERT INTO public.koog_labels VALUES (37, -7563606863045479339, 1798525914.716815);
INSERT INTO public.koog_labels VALUES (37, -8775605514899779573, 1798525914.716815);
INSERT INTO public.koog_labels VALUES (37, -5672160400301525315, 1798525914.716815);
INSERT INTO public.koog_schema VALUES ('sessions', 2);
INSERT INTO public.koog_sessions VALUES (19, '\xe348f99d60331bb2f410fa61346752dd2fca80a695c3a75727a42523abca9780', '\x6f6c647e61366466363966613735333833656562', 20, NULL, NULL, 4, 21, 1798525914.141182, 1798525914.141478, 1, '{"status":"idle","agent":"","metadata":{"tenant":"acme","title":"Refund 1.","parent_thread_id":"old"},"pending":[],"background":{},"request_id":null,"started":null,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":35,"output_tokens":3,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO public.koog_sessions VALUES (1, '\xcba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4', '\x6f6c64', 18, NULL, NULL, 55, 3, 1798525913.675456, 1798525914.159519, 40, '{"status":"completed","agent":"agent","metadata":{"tenant":"acme","title":"Refund 1."},"pending":[],"background":{},"request_id":null,"started":1798525914.033098,"supervisor":null,"signals":[],"wake_at":null,"usage":{},"moved_to":"old~a6df69fa75383eeb"}');
INSERT INTO public.koog_sessions VALUES (22, '\x9feb881d24c8656f1ef07eb831d3a28f1c10dddade2a1e88ccfe96a304a6a778', '\x6f6464200020eda080206964', 23, NULL, NULL, 11, 24, 1798525914.178477, 1798525914.227013, 9, '{"status":"completed","agent":"agent","metadata":{"title":"Text with \u0000 and \ud800."},"pending":[],"background":{},"request_id":null,"started":1798525914.178477,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO public.koog_sessions VALUES (25, '\xa7a9dc5bcf71adb2edc202814060a5ab6fca515382e9f1133dcc47d52d9090a2', '\x706175736564', 26, NULL, NULL, 11, 27, 1798525914.253548, 1798525914.319846, 8, '{"status":"paused","agent":"agent","metadata":{"title":"Refund 3."},"pending":[{"id":"call_6f615c1a8f4d00bd0af7","tool":"refund","arguments":{"order":3},"kind":"approval","prompt":"Run refund with {\"order\": 3}?","approver":"","deadline":null,"background":false}],"background":{},"request_id":"r1","started":1798525914.253548,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO public.koog_sessions VALUES (28, '\xe77d3764a5488f85c46fd274c88d4a51dcac7d1f1bd9f4eb57daadfc8c1ebac0', '\x77616974732f626f6f6b6564', 36, NULL, NULL, 25, 30, 1798525914.351587, 1798525914.520298, 17, '{"status":"completed","agent":"waiting","metadata":{"title":"do book"},"pending":[],"background":{},"request_id":null,"started":1798525914.351587,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO public.koog_sessions VALUES (37, '\x03c163a9f4265420be28c5e5867949e2b6912fecddff6502f8deac129f846f0c', '\x77616974732f70616964', 46, NULL, NULL, 21, 39, 1798525914.548296, 1798525914.716815, 14, '{"status":"paused","agent":"waiting","metadata":{"title":"do refund"},"pending":[],"background":{"call_55ed801953fe81ce0daa":"koog:call/waits/paid/483efbef8310640083bc9f19b6729034"},"request_id":"9a8e244f27f95202","started":1798525914.681885,"supervisor":null,"signals":["paid"],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
INSERT INTO public.koog_sessions VALUES (40, '\xfeea87f52c50a18213cb5f7e7f3dd73fcc9a124ab0f35f13894b30664e9915f7', '\x6b6f6f673a63616c6c2f77616974732f706169642f3438336566626566383331303634303038336263396631396236373239303334', 41, NULL, NULL, 4, 42, 1798525914.590683, 1798525914.590906, 1, '{"status":"paused","agent":"waiting","metadata":{"title":"do refund","parent_thread_id":"waits/paid"},"pending":[{"id":"call_55ed801953fe81ce0daa","tool":"refund","arguments":{},"kind":"approval","prompt":"Run refund with {\"cents\": 9}?","approver":"staff","deadline":null,"background":false}],"background":{},"request_id":null,"started":1798525914.590754,"supervisor":null,"signals":[],"wake_at":null,"usage":{"input_tokens":0,"output_tokens":0,"cached_input_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0},"moved_to":null}');
SELECT pg_catalog.setval('public.koog_counter', 48, true);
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
CREATE INDEX koog_inbox_due ON public.koog_inbox USING btree (queue, due, number) WHERE (due IS NOT NULL);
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
