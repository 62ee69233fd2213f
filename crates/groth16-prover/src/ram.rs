//! How much RAM there is to plan with, and how much of it the keys in this process have taken.

use std::fmt;
use std::fs::read_to_string;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

/// What loaded and loading keys have planned to use, and the part of it that is in RAM already.
static CLAIMED: AtomicU64 = AtomicU64::new(0);
static FILLED: AtomicU64 = AtomicU64::new(0);

/// The most RAM that all the provers in this process may use together, and who says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RamLimit {
    /// The limit.
    pub bytes: u64,
    /// Where it comes from.
    pub source: RamSource,
}

/// What limits RAM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RamSource {
    /// The caller's own limit.
    Caller,
    /// The process's version 1 control group, or one above it.
    CgroupV1,
    /// The process's version 2 control group, or one above it.
    CgroupV2,
    /// What the kernel calls `MemAvailable`.
    Machine,
    /// There is no limit from the caller, and `/proc` could not be read.
    Unknown,
}

impl RamLimit {
    /// The least of `chosen`, the room in the process's control groups, and the machine's available
    /// memory. Of the last two, a sixteenth is left to the page cache and to other programs.
    pub fn tightest(chosen: Option<u64>) -> Self {
        Self::under(Path::new("/"), chosen, FILLED.load(Ordering::SeqCst))
    }

    /// What is left beside the keys that are loaded or loading.
    pub fn unclaimed(self) -> u64 {
        self.bytes.saturating_sub(CLAIMED.load(Ordering::SeqCst))
    }

    /// The kernel counts our `own` keys as used, but they are part of what the limit covers.
    fn under(root: &Path, chosen: Option<u64>, own: u64) -> Self {
        let machine = field(&root.join("proc/meminfo"), "MemAvailable:");
        let system = [
            (cgroup_room(root, &V1, own), RamSource::CgroupV1),
            (cgroup_room(root, &V2, own), RamSource::CgroupV2),
            (machine.map(|kib| (kib << 10) + own), RamSource::Machine),
        ];
        let system = system.map(|(room, source)| (room.map(|room| room - room / 16), source));
        let (bytes, source) = [(chosen, RamSource::Caller)]
            .into_iter()
            .chain(system)
            .filter_map(|(bytes, source)| Some((bytes?, source)))
            .min_by_key(|&(bytes, _)| bytes)
            .unwrap_or((u64::MAX, RamSource::Unknown));
        Self { bytes, source }
    }
}

impl fmt::Display for RamSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Caller => "the limit given",
            Self::CgroupV1 => "the cgroup v1 memory limit",
            Self::CgroupV2 => "the cgroup v2 memory limit",
            Self::Machine => "the machine's available memory",
            Self::Unknown => "no known limit",
        })
    }
}

/// One key's share of RAM, until this is dropped.
#[derive(Debug)]
pub(crate) struct RamClaim {
    claimed: u64,
    filled: u64,
}

impl RamClaim {
    pub fn new(claimed: u64) -> Self {
        CLAIMED.fetch_add(claimed, Ordering::SeqCst);
        Self { claimed, filled: 0 }
    }

    /// Notes that so many more bytes of it are in RAM for good.
    pub fn fill(&mut self, bytes: u64) {
        self.filled += bytes;
        FILLED.fetch_add(bytes, Ordering::SeqCst);
    }
}

impl Drop for RamClaim {
    fn drop(&mut self) {
        FILLED.fetch_sub(self.filled, Ordering::SeqCst);
        CLAIMED.fetch_sub(self.claimed, Ordering::SeqCst);
    }
}

/// The names that one version of control groups uses.
struct Version {
    file_system: &'static str,
    /// In `/proc/self/cgroup` and in the mount's options. Version 2 names none.
    controller: &'static str,
    limits: &'static [&'static str],
    usage: &'static str,
    /// The lines of `memory.stat` that count page cache, which the kernel gives up when asked.
    cache: [&'static str; 2],
}

const V1: Version = Version {
    file_system: "cgroup",
    controller: "memory",
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};

const V2: Version = Version {
    file_system: "cgroup2",
    controller: "",
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};

/// The least room in the process's group and in those above it, if any of them has a limit.
fn cgroup_room(root: &Path, version: &Version, own: u64) -> Option<u64> {
    let names_controller = |list: &str| list.split(',').any(|name| name == version.controller);
    let groups = read_to_string(root.join("proc/self/cgroup")).ok()?;
    let group = groups.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        names_controller(controllers).then_some(Path::new(path))
    })?;
    // A container's mount often begins at its own group, not at the root of the hierarchy.
    let mounts = read_to_string(root.join("proc/self/mountinfo")).ok()?;
    let (top, below) = mounts.lines().find_map(|line| {
        let (mount, about) = line.split_once(" - ")?;
        let (mut mount, mut about) = (mount.split(' ').skip(3), about.split(' '));
        let fits = about.next()? == version.file_system
            && (version.controller.is_empty() || names_controller(about.nth(1)?));
        let below = group.strip_prefix(mount.next()?).ok()?;
        fits.then_some((root.join(mount.next()?.trim_start_matches('/')), below))
    })?;

    let room = |folder: &Path| {
        let folder = top.join(folder);
        let number = |name: &str| read_to_string(folder.join(name)).ok()?.trim().parse().ok();
        let stat = |name| field(&folder.join("memory.stat"), name);
        // Version 1 also reports the limits of groups that a container cannot see.
        let limits = version.limits.iter().filter_map(|name| number(name));
        let limit: u64 = limits.chain(stat("hierarchical_memory_limit")).min()?;
        let cache = version.cache.into_iter().map(stat).sum::<Option<u64>>();
        let used = number(version.usage).zip(cache);
        let others = used.map_or(0, |(used, cache)| used.saturating_sub(cache + own));
        Some(limit.saturating_sub(others))
    };
    below.ancestors().filter_map(room).min()
}

/// The number that follows `name` at the start of a line.
fn field(file: &Path, name: &str) -> Option<u64> {
    read_to_string(file).ok()?.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == name).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The limit on a machine with 16,000 KiB available and these files.
    fn limit(files: &[(&str, &str)], chosen: Option<u64>, own: u64) -> (u64, RamSource) {
        let root = tempfile::tempdir().unwrap();
        let meminfo = ("proc/meminfo", "MemFree: 1 kB\nMemAvailable:   16000 kB\n");
        for (path, text) in files.iter().chain([&meminfo]) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let limit = RamLimit::under(root.path(), chosen, own);
        (limit.bytes, limit.source)
    }

    #[test]
    fn the_machine_limits_unless_the_caller_asks_for_less() {
        assert_eq!(limit(&[], None, 0), (15_000 << 10, RamSource::Machine));
        assert_eq!(
            limit(&[], Some(1 << 40), 16),
            ((15_000 << 10) + 15, RamSource::Machine)
        );
        assert_eq!(limit(&[], Some(9), 0), (9, RamSource::Caller));
        assert_ne!(RamLimit::tightest(None).source, RamSource::Unknown);
    }

    #[test]
    fn a_version_2_ancestor_limits_and_its_page_cache_is_free() {
        let files = [
            ("proc/self/cgroup", "0::/pod/box\n"),
            (
                "proc/self/mountinfo",
                "9 8 0:1 / /cg rw shared:4 - cgroup2 cgroup2 rw\n",
            ),
            ("cg/pod/box/memory.max", "max\n"),
            ("cg/pod/box/memory.high", "4800\n"),
            ("cg/pod/memory.max", "5000\n"),
            ("cg/pod/memory.current", "4400\n"),
            (
                "cg/pod/memory.stat",
                "file 7\ninactive_file 600\nactive_file 400\n",
            ),
        ];
        assert_eq!(limit(&files, Some(2000), 0), (1500, RamSource::CgroupV2));
        assert_eq!(limit(&files, None, 1600), (3000, RamSource::CgroupV2));
        assert_eq!(limit(&files[..4], None, 0), (4500, RamSource::CgroupV2));
        assert_eq!(limit(&files[..3], None, 0).1, RamSource::Machine);
    }

    #[test]
    fn a_version_1_group_limits_wherever_it_is_mounted() {
        let mounts = "1 0 0:1 / /cpu rw - cgroup cgroup rw,cpu\n\
                      2 0 0:2 /docker/box /mem rw - cgroup cgroup rw,memory\n";
        let files = [
            ("proc/self/cgroup", "5:cpu:/\n4:memory:/docker/box\n0::/\n"),
            ("proc/self/mountinfo", mounts),
            ("mem/memory.limit_in_bytes", "3200\n"),
            ("mem/memory.stat", "hierarchical_memory_limit 1600\n"),
        ];
        assert_eq!(limit(&files[..3], None, 0), (3000, RamSource::CgroupV1));
        assert_eq!(limit(&files, None, 0), (1500, RamSource::CgroupV1));
    }
}
