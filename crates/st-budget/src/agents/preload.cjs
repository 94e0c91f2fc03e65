// An agent that is under a budget of st's loads this as it starts. It takes each request for
// a model to the gate, and names the address that the request was for. Other requests are left alone,
// and so are the programs that the agent runs, which load this too.
'use strict';

const fs = require('node:fs');

const PACKAGE = /[\\/](gemini-cli|qwen-code|kimi-code|pi-coding-agent)[\\/]/;
const PROGRAM = /[\\/]\.?(gemini|qwen|kimi|pi)(\.exe)?$/;
const BOUNDED =
  /^(.*?)(\/chat\/completions|\/responses(?:\/input_tokens)?|(?:\/v1)?\/messages(?:\/count_tokens)?|(?:\/v1(?:alpha|beta)?)?\/models\/[^/]+:(?:generateContent|streamGenerateContent|countTokens))$/;
// Other ways to a model. The gate answers these with a refusal.
const UNBOUNDED =
  /\/(completions|responses\/compact|images\/(generations|edits)|v1\w*\/(interactions|conversations|decisions)|v2\/chat|language-model|model\/.+\/(converse|invoke)[\w-]*)$|:\w*([gG]enerateContent|[pP]redict)$/;
// No list of paths is complete, so a request that names a model beside one of these is refused too.
const PROMPTS = ['messages', 'input', 'contents', 'context', 'prompt', 'request', 'state'];

function isAgent() {
  const paths = [process.execPath, process.argv[1] ?? ''];
  if (fs.existsSync(paths[1])) paths.push(fs.realpathSync(paths[1]));
  return paths.some((path) => PACKAGE.test(path) || PROGRAM.test(path));
}

function asksAModel(json) {
  try {
    const body = JSON.parse(json);
    return typeof body.model === 'string' && !body.hook_event_name && PROMPTS.some((name) => name in body);
  } catch {
    return false;
  }
}

const refusal = (gate) => ({ url: new URL(`${gate}/unbounded`), upstream: gate.origin });

/** The address at the gate and the upstream's base, if this is a request for a model. */
function detour(gate, address, hasHeader) {
  if (!URL.canParse(address)) return null;
  const { origin, pathname, search } = new URL(address);
  if (origin === gate.origin) return null;
  const [, base, path] = BOUNDED.exec(pathname) ?? [];
  if (!path) return UNBOUNDED.test(pathname) ? refusal(gate) : null;
  // An MCP server may have such a path too.
  if (path.includes('/messages') && !hasHeader('anthropic-version')) return null;
  return { url: new URL(gate + path + search), upstream: origin + base };
}

/** undici takes headers as an object, as pairs or as one flat list. */
function pairsOf(headers) {
  if (!headers?.[Symbol.iterator]) return Object.entries(headers ?? {});
  const all = [...headers];
  return Array.isArray(all[0]) ? all : all.flatMap((name, at) => (at % 2 ? [] : [[name, all[at + 1]]]));
}

// An agent may bundle a `fetch` of its own. But each one sends through an undici dispatcher, and each
// dispatcher is an EventEmitter.
function leadDispatchers(gate) {
  const EventEmitter = require('node:events');
  const init = EventEmitter.init;
  // One dispatcher hands a request to the next.
  const read = new WeakSet();
  EventEmitter.init = function (...given) {
    const { dispatch } = this;
    if (typeof dispatch === 'function' && typeof this.destroy === 'function') {
      this.dispatch = function (options, handler) {
        const mayCost = options?.origin && (options.method === 'POST' || options.upgrade);
        if (!mayCost) return dispatch.call(this, options, handler);
        const pairs = pairsOf(options.headers);
        const header = (wanted) => pairs.find(([name]) => String(name).toLowerCase() === wanted)?.[1];
        const send = (way, body) => {
          const led = way && {
            origin: way.url.origin,
            path: way.url.pathname + way.url.search,
            headers: Object.fromEntries([...pairs, ['x-st-upstream', way.upstream]]),
          };
          return dispatch.call(this, { ...options, ...led, body }, handler);
        };
        const { origin } = new URL(options.origin);
        const way = detour(gate, origin + options.path, header);
        const isWholeJson = /json/.test(header('content-type')) && header('content-length');
        if (way || origin === gate.origin || !isWholeJson || read.has(options.body)) {
          return send(way, options.body);
        }
        // A body that fails here is too short for its length, which the dispatcher then reports.
        const whole = new Response(options.body).arrayBuffer().catch(() => '');
        whole.then(Buffer.from).then((body) => {
          read.add(body);
          send(asksAModel(body) ? refusal(gate) : null, body);
        });
        return true;
      };
    }
    return init.apply(this, given);
  };
}

// What goes by another client cannot be led, so it is stopped.
function stopOtherClients(gate) {
  const { subscribe } = require('node:diagnostics_channel');
  const stop = (stream, path, hasHeader) => {
    if (!detour(gate, `http://upstream${path}`, hasHeader)) return;
    stream.destroy(new Error('st: under a budget, this provider cannot be used'));
  };
  subscribe('http.client.request.created', ({ request }) => {
    if (request.method !== 'POST' && !request.hasHeader('upgrade')) return;
    stop(request, request.path, (name) => request.hasHeader(name));
  });
  subscribe('http2.client.stream.created', ({ stream, headers }) => {
    if (headers[':method'] === 'POST') stop(stream, headers[':path'], (name) => name in headers);
  });
}

function leadBun(gate) {
  const { fetch } = globalThis;
  const led = (input, init) => {
    const request = input instanceof Request ? input : undefined;
    if ((init?.method ?? request?.method)?.toUpperCase() !== 'POST') return fetch(input, init);
    const headers = new Headers(init?.headers ?? request?.headers);
    const address = String(request?.url ?? input);
    const isForAModel = typeof init?.body === 'string' && !address.startsWith(gate.href) && asksAModel(init.body);
    const way = detour(gate, address, (name) => headers.has(name)) ?? (isForAModel && refusal(gate));
    if (!way) return fetch(input, init);
    headers.set('x-st-upstream', way.upstream);
    const body = init?.body ?? request?.body;
    return fetch(way.url, { signal: request?.signal, ...init, method: 'POST', headers, body });
  };
  globalThis.fetch = Object.assign(led, fetch);
}

function lead() {
  const { ST_GATE, ST_GATE_CHECK } = process.env;
  if (ST_GATE_CHECK) {
    fs.writeFileSync(ST_GATE_CHECK, '');
    process.exit(0);
  }
  if (ST_GATE && process.versions.bun) {
    leadBun(new URL(ST_GATE));
  } else if (ST_GATE) {
    leadDispatchers(new URL(ST_GATE));
    stopOtherClients(new URL(ST_GATE));
  }
}

// opencode, which runs on Bun, calls it from a plugin.
module.exports = lead;
if (!process.versions.bun && isAgent()) lead();
