//! The choices of the dialog on a waiting terminal's screen, for the listing.

use std::time::Duration;

use st_core::dialog;
use st_core::ids::TerminalId;
use st_core::listing::{Agent, PromptChoice};
use st_core::wire::{Control, ControlKind, Effect};
use tokio::time::sleep;

use super::Hub;
use super::knowledge::Knowledge;

/// A dialog is drawn soon after its hook. After these looks, only output brings another.
const PAUSES_MS: [u64; 6] = [0, 15, 30, 60, 100, 150];

#[derive(Default)]
pub struct Choices {
    /// The prompts that were open when the screen was last asked for.
    asked_for: Vec<String>,
    /// The prompt that it shows, and that prompt's choices.
    shown: Option<(String, Vec<PromptChoice>)>,
}

impl Choices {
    pub fn add_to(&self, mut agent: Agent) -> Agent {
        if let Some((shown, choices)) = &self.shown {
            let prompts = agent.prompts.iter_mut().chain(&mut agent.prompt);
            prompts.filter(|it| it.id == *shown).for_each(|it| it.choices = choices.clone());
        }
        agent
    }
}

impl Hub {
    /// Has the screen read wherever the open prompts have changed.
    pub(super) fn follow_choices(&self, knowledge: &mut Knowledge) {
        let listing = self.0.listing.borrow().clone();
        for terminal in listing.terminals.iter().filter(|it| it.run_id.is_none()) {
            let Some(followed) = knowledge.terminals.get_mut(&terminal.id) else { continue };
            let open = terminal.agent.iter().flat_map(|it| &it.prompts).map(|it| &it.id);
            if !open.clone().eq(&followed.choices.asked_for) {
                followed.choices.asked_for = open.cloned().collect();
                self.read_choices(&terminal.id, &followed.choices, &PAUSES_MS);
            }
        }
    }

    /// The next part of a question has other choices under the same prompt.
    pub(super) fn read_choices_after_activity(&self, terminal: &TerminalId) {
        if let Some(followed) = self.knowledge().terminals.get(terminal) {
            self.read_choices(terminal, &followed.choices, &[0]);
        }
    }

    fn read_choices(&self, terminal: &TerminalId, choices: &Choices, pauses_ms: &'static [u64]) {
        if choices.asked_for.is_empty() {
            return;
        }
        let (hub, terminal) = (self.clone(), terminal.clone());
        tokio::spawn(async move {
            for pause in pauses_ms {
                sleep(Duration::from_millis(*pause)).await;
                let shown = hub.choices_on_screen(&terminal).await;
                let (mut knowledge, is_found) = (hub.knowledge(), shown.is_some());
                let Some(followed) = knowledge.terminals.get_mut(&terminal) else { return };
                if std::mem::replace(&mut followed.choices.shown, shown) != followed.choices.shown {
                    hub.follow_up(&mut knowledge);
                }
                if is_found {
                    return;
                }
            }
        });
    }

    async fn choices_on_screen(&self, id: &TerminalId) -> Option<(String, Vec<PromptChoice>)> {
        let screen = self.holder(id).await.ok()?.read().await.ok()?;
        let agent = self.agent(id)?;
        let reading = dialog::read(agent.kind.parse().ok()?, &agent.prompts, &screen.text)?;
        let card = reading.card("");
        let choice = |(number, Control { label, effect, kind }): (u32, Control)| PromptChoice {
            number,
            label,
            effect,
            text: matches!(kind, ControlKind::Words | ControlKind::Field { .. }),
            tick: matches!(kind, ControlKind::Tick { .. }),
        };
        let usable = (1..).zip(card.controls).filter(|(_, it)| it.effect != Effect::Terminal);
        (card.prompt.is_some() || agent.prompts.len() == 1)
            .then(|| (reading.prompt, usable.map(choice).collect()))
    }
}
