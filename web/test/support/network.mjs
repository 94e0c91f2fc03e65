// Hosts with networks of their own, joined by virtual cables. The test itself stays on loopback alone.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { eventually } from './wait.mjs';

const entrance = (pid) => ['nsenter', `--net=/proc/${pid}/ns/net`, '--'];

/** A network namespace. It has no name, and ends with the `cat` that waits on this process. */
export async function startHost() {
  const keeper = spawn('unshare', ['--net', 'sh', '-c', 'ip link set lo up && echo && exec cat'], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  await once(keeper.stdout, 'readable');
  return new Host(keeper);
}

class Host {
  #children;
  #cables = 0;

  constructor(keeper) {
    this.#children = [keeper];
    this.pid = keeper.pid;
    /** What to put before a command to run it on this host. */
    this.prefix = entrance(keeper.pid);
  }

  /** Runs `ip`, and throws if that fails. */
  ip(line) {
    const [program, ...words] = this.prefix;
    return execFileSync(program, [...words, 'ip', ...line.split(' ')], { encoding: 'utf8', stdio: 'pipe' });
  }

  /** Starts a program that ends with this host. */
  spawn(command, options) {
    const [program, ...words] = [...this.prefix, ...command];
    this.#children.push(spawn(program, words, options));
    return this.#children.at(-1);
  }

  /** Gives `other` a cable to this host, and a route to `subnet` and nowhere else. Returns its address. */
  plugIn(other, subnet) {
    const cable = ++this.#cables;
    this.ip(`link add cable${cable} type veth peer name eth0 netns ${other.pid}`);
    this.ip(`address add 10.1.${cable}.1/24 dev cable${cable}`);
    this.ip(`link set cable${cable} up`);
    other.ip(`address add 10.1.${cable}.2/24 dev eth0`);
    // An IPv6 address would become valid a second or two later, and Chromium then drops what it is connecting.
    if (existsSync('/proc/sys/net/ipv6')) other.ip('link set eth0 addrgenmode none');
    other.ip('link set eth0 up');
    other.ip(`route add ${subnet} via 10.1.${cable}.1`);
    return `10.1.${cable}.2`;
  }

  /** Makes `address:port` on this host lead to the test's own port `to`. */
  async serve(address, port, to) {
    this.spawn(bridge(address, port, process.pid, to), { stdio: 'ignore' });
    await listening(this.pid, port);
  }

  /** Makes the test's own `port` lead to the same port on this host's loopback. */
  async reach(port) {
    const [program, ...words] = bridge('127.0.0.1', port, this.pid, port);
    this.#children.push(spawn(program, words, { stdio: 'ignore' }));
    await listening(process.pid, port);
  }

  stop() {
    for (const child of this.#children) child.kill('SIGKILL');
  }
}

function bridge(address, port, pid, to) {
  const onward = `${entrance(pid).join(' ')} socat - TCP\\:127.0.0.1\\:${to}`;
  return ['socat', `TCP-LISTEN:${port},bind=${address},fork,reuseaddr,nodelay,backlog=64`, `EXEC:${onward}`];
}

function listening(pid, port) {
  const listener = new RegExp(`:${port.toString(16).toUpperCase().padStart(4, '0')} 0+:0000 0A`);
  return eventually(() => {
    if (!listener.test(readFileSync(`/proc/${pid}/net/tcp`, 'utf8'))) throw new Error(`nothing listens on ${port}`);
  });
}
