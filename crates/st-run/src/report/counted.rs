//! What the transcripts of an agent show, where they name no reply and so can only be counted.

use anyhow::Result;
use st_transcript::Environment;

use crate::conversation;
use crate::observe::{Counted, Doubts, Observation, Transcript};
use crate::plan::Plan;
use crate::store::RunDir;

pub(super) fn observe(run: &RunDir, plan: &Plan) -> Result<Observation> {
    let Some(session) = conversation::latest_session(run, plan)? else {
        return Ok(Observation::unknown("the run has no transcript".into()));
    };
    let copy = conversation::private_copy(run, plan)?;
    let home = copy.path().to_owned();
    let environment = Environment { variables: Default::default(), cwd: home.clone(), home };
    let directory = st_transcript::directory(plan.agent, &environment);
    let (requests, problems) = st_usage::requests(plan.agent, &directory);
    let (mut root, mut doubts) = (Transcript::default(), Doubts::default());
    for (model, usage) in requests {
        *root.models.entry(model).or_default() += Counted { messages: 1, usage };
        root.unnamed.push(usage);
    }
    let copied = copy.path().display().to_string();
    problems.iter().for_each(|problem| doubts.add(problem.replace(&copied, "~")));
    Ok(Observation::new(Some(session), vec![root], Vec::new(), doubts))
}
