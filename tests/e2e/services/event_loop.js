// /via/STYLE calls the upstream's /from/STYLE. /idle calls nothing, but stays open until a timer
// that belongs to no request has made a call.
'use strict';

const http = require('http');

const [address, upstream] = process.argv.slice(2);
const pool = new http.Agent({ keepAlive: true });
const queue = new http.Agent({ keepAlive: true, maxSockets: 1 });
const waitingForTimer = [];

function call(style, done) {
  const agent = style === 'queued' ? queue : pool;
  http.get(`http://${upstream}/from/${style}`, { agent }, (response) => {
    response.resume().on('end', done);
  });
}

setInterval(() => {
  if (waitingForTimer.length) {
    call('timer', waitingForTimer.pop());
  }
}, 10);

const [host, port] = address.split(':');
http.createServer((request, response) => {
  const style = request.url.replace('/via/', '');
  const done = () => response.end('ok');
  if (request.url === '/idle') {
    waitingForTimer.push(done);
  } else if (style === 'delayed') {
    setTimeout(call, 3, style, done);
  } else {
    call(style, done);
  }
}).listen(port, host);
