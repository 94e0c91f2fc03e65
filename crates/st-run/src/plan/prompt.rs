//! The agent's command line with a prompt, without one, and for a conversation that goes on.

use anyhow::{Context, Result, anyhow, ensure};
use st_core::agent::AgentKind;
use st_core::agents::checked_prompt;

use super::Plan;

const SESSION_FLAG: &str = "--session-id";

/// The prompt as the agent gets it, and the arguments that give it.
pub fn arguments(agent: AgentKind, prompt: &str) -> Result<(String, Vec<String>)> {
    let prompt = checked_prompt(prompt).map_err(|problem| anyhow!(problem))?;
    let arguments = agent.profile().first_prompt.arguments(&prompt).with_context(|| {
        format!(
            "{} takes no prompt on its command line, and st types nothing into a run; start it \
             without one, and type it yourself",
            agent.title()
        )
    })?;
    Ok((prompt, arguments))
}

impl Plan {
    pub(crate) fn argv_without_prompt(&self) -> &[String] {
        let how = self.agent.profile().first_prompt;
        let added = self.prompt.as_ref().and_then(|prompt| how.arguments(prompt));
        self.argv.strip_suffix(&added.unwrap_or_default()[..]).unwrap_or(&self.argv)
    }

    /// Without a `session`, a conversation begins. The planned prompt is never given again.
    pub(crate) fn argv_to_resume(
        &self,
        session: Option<&str>,
        prompt: Option<&str>,
    ) -> Result<Vec<String>> {
        let mut argv = self.argv_without_prompt().to_vec();
        if let Some(session) = session {
            ensure!(
                prompt.is_none() || self.guest().facts().resumes_on_prompt,
                "{} takes no prompt on its command line when it resumes, and st types nothing \
                 into a run; resume without one, and type it yourself",
                self.agent.title()
            );
            if let Some(at) = argv.windows(2).position(|pair| pair[0] == SESSION_FLAG) {
                argv.drain(at..at + 2);
            }
            argv.extend([self.agent.profile().resume, session].map(str::to_owned));
        }
        if let Some(prompt) = prompt {
            argv.extend(arguments(self.agent, prompt)?.1);
        }
        Ok(argv)
    }
}
