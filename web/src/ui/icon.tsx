// Line icons on a 24-unit grid. They only ever sit beside a label, so screen readers skip them.

const ring = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18';

const PATHS = {
  back: 'm15 5-7 7 7 7',
  forward: 'm9 5 7 7-7 7',
  up: 'M12 19V5m-6 6 6-6 6 6',
  down: 'M12 5v14m-6-6 6 6 6-6',
  left: 'M19 12H5m6-6-6 6 6 6',
  right: 'M5 12h14m-6-6 6 6-6 6',
  enter: 'M19 6v5a3 3 0 0 1-3 3H5m4-4-4 4 4 4',
  more: 'M5 11.3a.7.7 0 1 0 .01 0M12 11.3a.7.7 0 1 0 .01 0M19 11.3a.7.7 0 1 0 .01 0',
  plus: 'M12 5v14M5 12h14',
  minus: 'M5 12h14',
  close: 'm6 6 12 12M18 6 6 18',
  check: 'm5 12.5 4.5 4.5L19 7.5',
  working: 'M21 12a9 9 0 1 1-9-9',
  idle: 'M9 7v10m6-10v10',
  unknown: 'M8.5 9a3.5 3.5 0 1 1 5.3 3c-1.1.7-1.8 1.2-1.8 2.5M12 18.5v.01',
  warning: 'M10.3 4.5 2.8 17.5a2 2 0 0 0 1.7 3h15a2 2 0 0 0 1.7-3l-7.5-13a2 2 0 0 0-3.4 0M12 9.5v4m0 3.5v.01',
  info: `${ring}M12 11v5m0-8v.01`,
  bell: 'M6 10a6 6 0 0 1 12 0c0 4 1 5.5 2 7H4c1-1.5 2-3 2-7m4 10.5h4',
  shell: 'm5 7 5 5-5 5m8 0h6',
  talk: 'M4 6a2 2 0 0 1 2-2h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-7l-4.5 4v-4H6a2 2 0 0 1-2-2z',
  machine: 'M5 16V7a2 2 0 0 1 2-2h10a2 2 0 0 1 2 2v9zm-2.5 3h19',
  offline: `${ring}M5.6 5.6l12.8 12.8`,
  folder: 'M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z',
  branch: 'M6 4v7a4 4 0 0 0 4 4h9m-4-4 4 4-4 4',
  tasks: 'm4 7 1.5 1.5L8.5 5M4 16l1.5 1.5 3-3.5M12 7h8m-8 9h8',
  chart: 'M5 20v-7m7 7V4m7 16V9',
  clock: `${ring}M12 7.5V12l3 2`,
  circle: ring,
  hook: 'M9 3v4m6-4v4M6 7h12v4a6 6 0 0 1-12 0zm6 10v4',
  scan: 'M4 8V6a2 2 0 0 1 2-2h2m8 0h2a2 2 0 0 1 2 2v2m0 8v2a2 2 0 0 1-2 2h-2m-8 0H6a2 2 0 0 1-2-2v-2m0-4h16',
  copy: 'M9 9h11v11H9zm6-3V4H4v11h2',
  attach: 'm20 11.5-8 8a5 5 0 0 1-7-7L13.5 4a3.3 3.3 0 0 1 4.7 4.7L10 17a1.7 1.7 0 0 1-2.4-2.4L15 7.2',
  keyboard: 'M3 6h18v12H3zm4 4h.01M10.3 10h.01m3.4 0h.01M17 10h.01M8 14.5h8',
  fit: 'M4 5v14M20 5v14M7.5 12h9M10 9.5 7.5 12l2.5 2.5m4-5 2.5 2.5-2.5 2.5',
  text: 'm3 19 5.5-14L14 19m-9-5h7m4 5 2.7-7 2.8 7',
  pencil: 'm4 20 1-4.5L16 4.5a2 2 0 0 1 3 0l.5.5a2 2 0 0 1 0 3l-11 11z',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  restore: 'M4.5 14a8 8 0 1 0 1-7M5 3v4.5h4.5',
  stop: 'M7 7h10v10H7z',
  shield: 'M12 3 5 6v5.5c0 4.5 3 7.8 7 9.5 4-1.7 7-5 7-9.5V6z',
  eye: 'M2.5 12C5 7.5 8 5.5 12 5.5s7 2 9.5 6.5C19 16.5 16 18.5 12 18.5s-7-2-9.5-6.5M12 9.5a2.5 2.5 0 1 0 .01 0',
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
