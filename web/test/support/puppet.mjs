// A process that passes for an agent and runs the real st hook on whatever payloads it is given. It serves where
// a real agent would be too slow, or cannot be made to say what a test needs.

import { appendFileSync, mkdirSync } from 'node:fs';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';

// In a payload, @NOW@ becomes the time at which its hook is started.
const LOOP = `echo ready; while read -r payload; do st hook "$0" <<< "\${payload//@NOW@/$EPOCHREALTIME}"; done <> "$1"`;
let made = 0;

/** With no `name` it runs outside any st terminal. Other options are those of `machine.terminal`. */
export async function startPuppet(machine, name, { agent = 'claude', ...options } = {}) {
  const session = `puppet-${++made}`;
  const strings = join(machine.env.TMPDIR, session);
  await machine.run('mkfifo', strings);
  const command = ['bash', '-c', `exec -a ${agent} bash -c '${LOOP}' ${agent} ${strings}`];
  const terminal = name && (await machine.terminal(name, command, options));
  if (terminal) await terminal.shows('ready');
  else await machine.run('sh', '-c', 'setsid "$@" < /dev/null > /dev/null 2>&1 &', 'sh', ...command);

  const hook = (hook_event_name, fields) =>
    appendFile(
      strings,
      `${JSON.stringify({ hook_event_name, session_id: session, cwd: machine.project, ...fields })}\n`,
    );
  await hook('SessionStart', { source: 'startup' });
  await hook('UserPromptSubmit');
  return {
    terminal,
    session,
    hook,
    ask: (command, tool_name = 'Bash') => hook('PermissionRequest', { tool_name, tool_input: { command } }),
    /** Adds a line to its transcript, in Claude Code's form. */
    say(type, content, { message, ...fields } = {}) {
      const project = join(machine.home, '.claude/projects/project');
      mkdirSync(project, { recursive: true });
      const row = { type, message: { content, ...message }, ...fields };
      appendFileSync(join(project, `${session}.jsonl`), `${JSON.stringify(row)}\n`);
    },
    async nextTurn() {
      await hook('Interrupt', { reason: 'permission_denied' });
      await hook('UserPromptSubmit');
    },
  };
}
