//! The configuration file, which may be cuzk's. `docs/daemon.md` lists its keys.

use std::{fmt::Display, path::PathBuf, str::FromStr, time::Duration};

use bytesize::ByteSize;
use ipnet::IpNet;
use toml::{Table, Value};

use crate::{Address, CircuitId, Error};

/// Everything that the file can set.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// `daemon.listen`.
    pub listen: Address,
    /// `daemon.allow`: the networks that TCP peers may be in. If empty, only loopback is served.
    pub allow: Vec<IpNet>,
    /// `daemon.socket_mode`: the permissions of a Unix socket.
    pub socket_mode: u32,
    /// `daemon.max_request`: the largest message, in bytes.
    pub max_request: u64,
    /// `queue.max_jobs`: the most unfinished jobs of sealing, and of each kind of PoSt.
    pub max_jobs: usize,
    /// `queue.max_bytes`: the most bytes in the inputs of all unfinished jobs.
    pub max_bytes: Option<u64>,
    /// `queue.keep_results`: how long a result can be fetched.
    pub keep_results: Duration,
    /// `srs.param_cache`: the directory of keys.
    pub param_cache: Option<PathBuf>,
    /// `srs.preload`: the keys to load at the start, besides WinningPoSt's.
    pub preload: Vec<CircuitId>,
    /// `memory.total_budget`: the RAM to plan for, unless that is `auto`.
    pub total_budget: Option<u64>,
    /// `memory.safety_margin`: the RAM that `auto` leaves to others.
    pub safety_margin: Option<u64>,
    /// `gpus.devices`: the cards to use, or all if empty.
    pub devices: Vec<usize>,
    /// `synthesis.threads`: CPU threads, or one for each core if 0.
    pub threads: usize,
    /// `logging.level`.
    pub log_level: String,
    /// The file's keys that have no effect.
    pub ignored: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: Address::Unix("/run/curio/cuzk.sock".into()),
            allow: Vec::new(),
            socket_mode: 0o600,
            max_request: 256 << 20,
            max_jobs: 64,
            max_bytes: None,
            keep_results: Duration::from_secs(600),
            param_cache: None,
            preload: Vec::new(),
            total_budget: None,
            safety_margin: None,
            devices: Vec::new(),
            threads: 0,
            log_level: "info".into(),
            ignored: Vec::new(),
        }
    }
}

impl Config {
    /// The most bytes in the inputs of unfinished jobs: `queue.max_bytes`, or else an eighth of
    /// the RAM budget, up to 4 GiB.
    pub fn queue_bytes(&self) -> u64 {
        let share = self.total_budget.map_or(u64::MAX, |budget| budget / 8);
        self.max_bytes.unwrap_or(share.min(4 << 30))
    }

    /// The most bytes in the large requests that are still arriving.
    pub(crate) fn upload_bytes(&self) -> u64 {
        self.max_request.max(self.queue_bytes() / 2)
    }

    /// The part of the RAM budget that requests may take, which provers cannot count on.
    pub fn request_bytes(&self) -> u64 {
        self.queue_bytes().saturating_add(self.upload_bytes())
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        match key {
            "daemon.listen" => self.listen = parsed(value)?,
            "daemon.allow" => self.allow = list(value, parsed)?,
            "daemon.socket_mode" => self.socket_mode = mode(value)?,
            "daemon.max_request" => self.max_request = bytes(value)?,
            "queue.max_jobs" => self.max_jobs = count(value)?,
            "queue.max_bytes" => self.max_bytes = Some(bytes(value)?),
            "queue.keep_results" => self.keep_results = *parsed::<humantime::Duration>(value)?,
            "srs.param_cache" => self.param_cache = Some(parsed(value)?),
            "srs.preload" => self.preload = list(value, parsed)?,
            "memory.total_budget" if value.as_str() == Some("auto") => self.total_budget = None,
            "memory.total_budget" => self.total_budget = Some(bytes(value)?),
            "memory.safety_margin" => self.safety_margin = Some(bytes(value)?),
            "gpus.devices" => self.devices = list(value, count)?,
            "synthesis.threads" => self.threads = count(value)?,
            "logging.level" => self.log_level = parsed(value)?,
            _ => self.ignored.push(key.to_owned()),
        }
        Ok(())
    }
}

impl FromStr for Config {
    type Err = Error;

    /// Reads TOML. A key that means nothing here is no error: it is listed in [`Self::ignored`].
    fn from_str(text: &str) -> Result<Self, Error> {
        let file: Table = text.parse().map_err(|e| Error::Config(format!("{e}")))?;
        let mut config = Self::default();
        for (name, value) in file {
            let Value::Table(table) = value else {
                config.ignored.push(name);
                continue;
            };
            for (key, value) in table {
                let key = format!("{name}.{key}");
                let refused = |why| Error::Config(format!("{key}: {why}"));
                config.set(&key, &value).map_err(refused)?;
            }
        }
        Ok(config)
    }
}

fn parsed<T: FromStr<Err: Display>>(value: &Value) -> Result<T, String> {
    let text = value.as_str().ok_or("expected a string")?;
    text.parse().map_err(|why| format!("{text:?}: {why}"))
}

fn count(value: &Value) -> Result<usize, String> {
    let number = value.as_integer().and_then(|n| n.try_into().ok());
    Ok(number.ok_or("expected a whole number, 0 or more")?)
}

fn bytes(value: &Value) -> Result<u64, String> {
    match value {
        Value::Integer(_) => Ok(count(value)? as u64),
        _ => Ok(parsed::<ByteSize>(value)?.0),
    }
}

/// A string, so that 660 is never taken as decimal.
fn mode(value: &Value) -> Result<u32, String> {
    let mode = value.as_str().and_then(|s| u32::from_str_radix(s, 8).ok());
    let mode = mode.filter(|&mode| mode <= 0o777);
    Ok(mode.ok_or("expected octal permissions in a string, such as \"660\"")?)
}

fn list<T>(value: &Value, item: fn(&Value) -> Result<T, String>) -> Result<Vec<T>, String> {
    let items = value.as_array().ok_or("expected a list")?;
    items.iter().map(item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_cuzks_is_read_and_its_idle_keys_are_named() {
        let config: Config = r#"
            daemon = { listen = "127.0.0.1:9820", status_listen = "" }
            srs = { param_cache = "/data/zk/params", preload = ["porep-32g"] }
            memory = { total_budget = "16GiB", safety_margin = "1GB", eviction_min_idle = "5m" }
            gpus = { devices = [1] }
            scheduler = { max_batch_size = 1 }
            queue = { keep_results = "90s" }
        "#
        .parse()
        .unwrap();
        assert_eq!(config.listen.to_string(), "127.0.0.1:9820");
        assert_eq!(config.preload[0].to_string(), "porep-32g");
        assert_eq!(config.safety_margin, Some(1_000_000_000));
        assert_eq!(config.queue_bytes(), 2 << 30);
        assert_eq!(config.devices, [1]);
        assert_eq!(config.keep_results.as_secs(), 90);
        let ignored = "daemon.status_listen memory.eviction_min_idle scheduler.max_batch_size";
        assert_eq!(config.ignored.join(" "), ignored);
    }

    #[test]
    fn a_bad_value_names_its_key() {
        for (key, value) in [
            ("daemon.listen", "'gpu-box:9820'"),
            ("daemon.allow", "['everyone']"),
            ("daemon.socket_mode", "660"),
            ("queue.max_jobs", "-1"),
            ("memory.total_budget", "'lots'"),
            ("srs.preload", "['porep-33g']"),
        ] {
            let error = format!("{key} = {value}").parse::<Config>().unwrap_err();
            assert!(error.to_string().starts_with(key), "{error}");
        }
    }
}
