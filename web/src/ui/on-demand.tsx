// A screen whose code is fetched when it is first shown.

import type { ComponentType } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { paths } from '../state/route';
import { Empty } from './controls';
import { Page } from './page';

export function onDemand<Props extends object>(title: string, load: () => Promise<ComponentType<Props>>) {
  let Loaded: ComponentType<Props> | undefined;
  return function OnDemand(props: Props) {
    const [state, setState] = useState<'loading' | 'loaded' | 'failed'>('loading');
    useEffect(() => {
      if (Loaded) return;
      load().then(
        (screen) => {
          Loaded = screen;
          setState('loaded');
        },
        () => setState('failed'),
      );
    }, []);
    if (Loaded) return <Loaded {...props} />;
    return (
      <Page title={title} parent={paths.home}>
        {state === 'failed' ? (
          <Empty icon="offline" title="This screen could not be loaded">
            Reload the app when you are back online.
          </Empty>
        ) : (
          <Empty icon="working" title="Loading…" />
        )}
      </Page>
    );
  };
}
