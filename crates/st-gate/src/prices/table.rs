//! The dated tables that st ships, which `prices.json` in its state directory overrides by model.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use st_core::run::Usage;
use st_os::dirs::Dirs;
use st_os::stored::Stored;

use super::{Billed, MAX_RATE, NanoUsd, Price, Rates};

/// Each names where its figures come from, in `source`.
const BUILT_IN: [&str; 7] = [
    include_str!("tables/alibaba.json"),
    include_str!("tables/anthropic.json"),
    include_str!("tables/deepseek.json"),
    include_str!("tables/google.json"),
    include_str!("tables/moonshot.json"),
    include_str!("tables/openai.json"),
    include_str!("tables/zai.json"),
];

#[derive(Serialize, Deserialize)]
struct Table {
    date: String,
    models: BTreeMap<String, Price>,
}

impl Stored for Table {
    const VERSION: u32 = 1;
}

/// Every price that st knows.
#[derive(Clone, Debug, Default)]
pub struct Prices {
    own: BTreeMap<String, Price>,
    built_in: BTreeMap<String, Price>,
}

pub fn override_file(dirs: &Dirs) -> PathBuf {
    dirs.state.join("prices.json")
}

impl Prices {
    pub fn load(dirs: &Dirs) -> Result<Self> {
        let path = override_file(dirs);
        let own = Table::load(&path)?.map(Table::checked).transpose();
        let own = own.with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Self { own: own.unwrap_or_default(), ..Self::built_in()? })
    }

    pub fn built_in() -> Result<Self> {
        let mut prices = Self::default();
        for table in BUILT_IN {
            prices.built_in.extend(serde_json::from_str::<Table>(table)?.checked()?);
        }
        Ok(prices)
    }

    /// `model` may begin with a vendor and a slash, and end in a release date. `None` is unknown.
    pub fn get(&self, model: &str) -> Option<&Price> {
        let bare = model.rsplit('/').next().unwrap_or(model).trim_end_matches("[1m]");
        // Copilot and some gateways write Anthropic's version numbers with a point.
        let dashed = undated(bare).replace('.', "-");
        let names = [model, bare, undated(bare), &dashed];
        let tables = [&self.own, &self.built_in];
        tables.into_iter().find_map(|table| names.iter().find_map(|name| table.get(*name)))
    }

    /// Of one request, since its length picks the rates. Cache writes count as the shortest-lived kind.
    pub fn cost(&self, model: &str, usage: &Usage) -> Option<NanoUsd> {
        Some(self.get(model)?.cost(&Billed { usage: *usage, ..Billed::default() }, false))
    }
}

/// `model` without the release date that it may end in.
pub fn undated(model: &str) -> &str {
    let without = |form: &str| {
        let (name, end) = model.split_at_checked(model.len().checked_sub(form.len())?)?;
        let fits = |(byte, wanted): (u8, u8)| match wanted {
            b'0' => byte.is_ascii_digit(),
            _ => byte == wanted,
        };
        end.bytes().zip(form.bytes()).all(fits).then_some(name)
    };
    without("-00000000").or_else(|| without("-0000-00-00")).unwrap_or(model)
}

impl Table {
    /// Its prices, each with the table's date.
    fn checked(mut self) -> Result<BTreeMap<String, Price>> {
        ensure!(self.date.parse::<jiff::civil::Date>().is_ok(), "\"date\" must be like 2026-12-25");
        for (model, price) in &mut self.models {
            let are_sane = price.tiers().all(|rates| {
                let Rates { input, output, cache_read, cache_write_5m, cache_write_1h } = rates;
                let rates = [input, output, cache_read, cache_write_5m, cache_write_1h];
                rates.iter().all(|rate| (0.0..=MAX_RATE).contains(rate))
            });
            ensure!(
                are_sane && price.context_tokens > 0,
                "{model:?} needs rates from 0 to {MAX_RATE} and \"context_tokens\" above 0"
            );
            ensure!(
                price.long_prompts().is_sorted_by_key(|long| long.above_tokens),
                "{model:?} needs its tiers in rising order of \"above_tokens\""
            );
            price.date.clone_from(&self.date);
        }
        Ok(self.models)
    }
}
