// Holds one official client, and runs each line of input as the body of an async function.
const ai = require("ai");
const { HttpAgent } = require("@ag-ui/client");
const [protocol, url] = process.argv.slice(2);

// What useChat wraps, with a plain object where that has React's state.
class Chat extends ai.AbstractChat {}
const newState = (messages) => ({
  status: "ready",
  messages,
  pushMessage(message) { this.messages = [...this.messages, message]; },
  popMessage() { this.messages = this.messages.slice(0, -1); },
  replaceMessage(index, message) { this.messages = this.messages.with(index, structuredClone(message)); },
  snapshot: (thing) => structuredClone(thing),
});

globalThis.heard = [];
globalThis.stored = async () => (await fetch(`${url}/c1/messages`)).json();
globalThis.cancel = () => fetch(`${url}/c1/cancel`, { method: "POST" });
globalThis.until = async (check) => {
  while (!check()) await new Promise((wake) => setTimeout(wake, 5));
};
globalThis.shows = (text) => until(() => JSON.stringify(client.messages).includes(text));

globalThis.open = (messages = []) => {
  if (protocol === "ag-ui") {
    globalThis.client = new HttpAgent({ url, threadId: "c1", initialMessages: messages });
    client.subscribe({ onEvent: ({ event }) => void heard.push(event) });
    return;
  }
  globalThis.client = new Chat({
    id: "c1",
    state: newState(messages),
    transport: new ai.DefaultChatTransport({ api: url }),
    onData: (part) => heard.push(part),
    onToolCall: ({ toolCall }) => void heard.push(toolCall),
    sendAutomaticallyWhen: (chat) =>
      ai.lastAssistantMessageIsCompleteWithApprovalResponses(chat) ||
      ai.lastAssistantMessageIsCompleteWithToolCalls(chat),
  });
};
globalThis.say = (content, options) => {
  if (protocol !== "ag-ui") return client.sendMessage({ text: content, ...options });
  client.addMessage({ id: crypto.randomUUID(), role: "user", content });
  return client.runAgent(options);
};
globalThis.validate = (messages) => ai.validateUIMessages({ messages });

// AG-UI's client warns of whatever it strips or repairs.
const warnings = [];
console.warn = (...words) => warnings.push(words.join(" "));

(async () => {
  open();
  const AsyncFunction = (async () => {}).constructor;
  for await (const line of require("node:readline").createInterface({ input: process.stdin })) {
    const value = await AsyncFunction(JSON.parse(line))();
    const { messages, error } = client;
    console.log(JSON.stringify({ value, messages, heard, warnings, error: error?.message }));
  }
})();
