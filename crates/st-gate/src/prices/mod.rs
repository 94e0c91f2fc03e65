//! What tokens cost, by model, whichever provider and API serves it.

mod table;

use serde::{Deserialize, Serialize};
use st_core::run::Usage;

pub use self::table::{Prices, override_file, undated};

/// Dollars per million tokens; a higher price is taken for a typing error.
const MAX_RATE: f64 = 1e6;

/// Money is counted in billionths of a dollar, so that sums are exact.
pub type NanoUsd = u64;
pub const CENT: NanoUsd = 10_000_000;

pub fn to_usd(nano: NanoUsd) -> f64 {
    nano as f64 / 1e9
}

pub fn to_nano(usd: f64) -> NanoUsd {
    (usd * 1e9).round() as NanoUsd
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    #[serde(flatten)]
    pub rates: Rates,
    /// The provider takes no longer prompt.
    pub context_tokens: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub long_prompt: Option<LongPrompt>,
    /// Further tiers, in rising order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub longer_prompts: Vec<LongPrompt>,
    /// The model writes no longer reply, reasoning included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    /// That of the table it came from.
    #[serde(default)]
    pub date: String,
}

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write_5m: f64,
    pub cache_write_1h: f64,
}

/// Rates for the whole of a request whose prompt is longer than `above_tokens`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LongPrompt {
    pub above_tokens: u64,
    #[serde(flatten)]
    pub rates: Rates,
}

/// The provider's figures for one request, with all that affects their price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Billed {
    pub usage: Usage,
    /// The part of `cache_creation_input_tokens` that is kept for an hour, when the reply says.
    pub hour_writes: Option<u64>,
    pub surcharge_percent: u8,
}

/// What a request asks for, or may get unasked, that costs more than the list price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// It asks for one-hour cache entries.
    pub hour_cache: bool,
    pub surcharge_percent: u8,
}

impl Price {
    /// The most that a request can cost.
    pub fn worst_case(&self, prompt: u64, output: u64, extras: Extras) -> NanoUsd {
        let at = |rates: Rates| {
            let hour = if extras.hour_cache { rates.cache_write_1h } else { 0.0 };
            let dearest = rates.input.max(rates.cache_read).max(rates.cache_write_5m).max(hour);
            sum(&[(prompt, dearest), (output, rates.output)], extras.surcharge_percent)
        };
        self.tiers().take(self.tier(prompt) + 1).map(at).max().unwrap_or(NanoUsd::MAX)
    }

    /// Cache writes that the reply does not break down are priced as the dearest kind asked for.
    pub fn cost(&self, billed: &Billed, hour_cache: bool) -> NanoUsd {
        self.cost_in(self.tier(billed.usage.prompt()), billed, hour_cache)
    }

    /// As `cost`, for the sum of requests that are all of one [`tier`](Self::tier).
    pub fn cost_in(&self, tier: usize, billed: &Billed, hour_cache: bool) -> NanoUsd {
        let (usage, rates) = (billed.usage, self.tiers().nth(tier).unwrap_or(self.rates));
        let writes = usage.cache_creation_input_tokens;
        let hour = billed.hour_writes.unwrap_or(if hour_cache { writes } else { 0 }).min(writes);
        let parts = [
            (usage.input_tokens, rates.input),
            (usage.output_tokens, rates.output),
            (usage.cache_read_input_tokens, rates.cache_read),
            (writes - hour, rates.cache_write_5m),
            (hour, rates.cache_write_1h),
        ];
        sum(&parts, billed.surcharge_percent)
    }

    /// Which rates apply to a request with a prompt this long, counting from 0.
    pub fn tier(&self, prompt: u64) -> usize {
        self.long_prompts().take_while(|long| prompt > long.above_tokens).count()
    }

    fn long_prompts(&self) -> impl Iterator<Item = &LongPrompt> {
        self.long_prompt.iter().chain(&self.longer_prompts)
    }

    fn tiers(&self) -> impl Iterator<Item = Rates> {
        [self.rates].into_iter().chain(self.long_prompts().map(|long| long.rates))
    }
}

/// Rounds up, once.
fn sum(parts: &[(u64, f64)], surcharge_percent: u8) -> NanoUsd {
    let pico = |&(tokens, rate): &(u64, f64)| {
        u128::from(tokens) * u128::from((rate.min(MAX_RATE) * 1e6).round() as u64)
    };
    let total: u128 = parts.iter().map(pico).sum();
    (total * (100 + u128::from(surcharge_percent)))
        .div_ceil(100_000)
        .try_into()
        .unwrap_or(NanoUsd::MAX)
}

#[cfg(test)]
mod tests {
    use anyhow::Result;
    use st_os::dirs::Dirs;

    use super::*;

    fn price(model: &str, own: Option<&str>) -> Result<Option<Price>> {
        let home = tempfile::tempdir()?;
        let dirs = Dirs::under(home.path().into());
        if let Some(own) = own {
            std::fs::write(override_file(&dirs), own)?;
        }
        Ok(Prices::load(&dirs)?.get(model).cloned())
    }

    #[test]
    fn a_cost_equals_what_claude_code_worked_out_for_the_same_usage() {
        let usage = Usage {
            input_tokens: 600,
            output_tokens: 101,
            cache_read_input_tokens: 42,
            cache_creation_input_tokens: 18,
        };
        let billed = Billed { usage, hour_writes: Some(12), surcharge_percent: 0 };
        let sonnet = price("claude-sonnet-5-6", None).unwrap().unwrap();
        assert_eq!(to_usd(sonnet.cost(&billed, true)), 0.0022772);
        assert_eq!(sonnet.cost(&Billed { surcharge_percent: 10, ..billed }, true), 2_504_920);
    }

    #[test]
    fn a_long_prompt_raises_the_rates_of_the_whole_request() {
        let haiku = price("claude-haiku-5-5", None).unwrap().unwrap();
        let cost = |input_tokens| {
            let usage = Usage { input_tokens, output_tokens: 1000, ..Usage::default() };
            haiku.cost(&Billed { usage, ..Billed::default() }, false)
        };
        assert_eq!((cost(100_000), cost(100_001)), (10_500_000, 52_500_500));
        assert!(haiku.worst_case(100_001, 1000, Extras::default()) > cost(100_001));
    }

    #[test]
    fn only_a_release_date_may_follow_a_known_name() {
        assert!(price("claude-haiku-4-5-20251001", None).unwrap().is_some());
        assert!(price("claude-opus-5-9", None).unwrap().is_none());
    }

    #[test]
    fn a_model_is_found_by_each_spelling_that_agents_use() {
        let prices = Prices::built_in().unwrap();
        for (spelt, name) in [
            ("claude-sonnet-5.5", "claude-sonnet-5-5"),
            ("claude-opus-5-6[1m]", "claude-opus-5-6"),
            ("openai/gpt-6.2-sol", "gpt-6.2-sol"),
            ("gpt-5-2025-08-07", "gpt-5"),
            ("models/gemini-3.1-pro-preview", "gemini-3.1-pro-preview"),
            ("kimi-code/kimi-for-coding", "kimi-for-coding"),
        ] {
            assert!(prices.get(name).is_some() && prices.get(spelt) == prices.get(name), "{spelt}");
        }
        assert_eq!(prices.cost("gpt-next", &Usage::default()), None);
    }

    #[test]
    fn each_of_several_tiers_has_its_own_rates() {
        let prices = Prices::built_in().unwrap();
        for (model, dollars) in [
            ("qwen3-coder-flash", [0.003, 0.05, 0.16]),
            ("qwen3-coder-plus", [0.01, 0.18, 0.6]),
            ("qwen3-max", [0.012, 0.24, 0.6]),
        ] {
            let cost = |input_tokens| {
                to_usd(prices.cost(model, &Usage { input_tokens, ..Usage::default() }).unwrap())
            };
            assert_eq!([10_000, 100_000, 200_000].map(cost), dollars, "{model}");
        }
    }

    #[test]
    fn the_users_table_overrides_by_model_and_is_checked() {
        let own = r#"{"version": 1, "date": "2027-01-02", "models": {"claude-opus-5": {"input": 7,
            "output": 9, "cache_read": 1, "cache_write_5m": 8, "cache_write_1h": 9, "context_tokens": 5}}}"#;
        let opus = price("claude-opus-5", Some(own)).unwrap().unwrap();
        assert_eq!((opus.rates.input, opus.date.as_str()), (7.0, "2027-01-02"));
        assert_eq!(price("claude-sonnet-5", Some(own)).unwrap().unwrap().rates.input, 2.0);
        let negative = price("claude-opus-5", Some(&own.replace(": 7", ": -7"))).unwrap_err();
        assert!(format!("{negative:#}").contains("prices.json: \"claude-opus-5\" needs rates"));
    }
}
