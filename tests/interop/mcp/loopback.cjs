// The npm packages listen on every interface. Preloading this keeps them on loopback.
const net = require("node:net");
const listen = net.Server.prototype.listen;

net.Server.prototype.listen = function (port, ...rest) {
  const callbacks = rest.filter((each) => typeof each === "function");
  // With a host, `listen` looks it up and binds later, but callers read the port at once.
  const handle = net._createServerHandle("127.0.0.1", Number(port), 4);
  if (typeof handle === "number") throw new Error(`cannot bind port ${port}: ${handle}`);
  return listen.call(this, handle, ...callbacks);
};
