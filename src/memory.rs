//! Refusing work that cannot fit in memory, before the system ends the process for it.

use std::fs::read_to_string;
use std::path::Path;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::error::{Error, Result};

/// Below this it is not worth asking the system.
const SURELY_FITS: f64 = 32e6;

fn too_large(bytes: f64, what: &str, limit: &str) -> Error {
    let gigabytes = bytes / 1e9;
    Error::Invalid(format!("{what} would take {gigabytes:.2} GB of memory, more than {limit}"))
}

/// Fails unless the machine has `bytes` to spare and the process may allocate them.
pub fn check_fits(bytes: f64, what: &str) -> Result<()> {
    if bytes < SURELY_FITS {
        return Ok(());
    }
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(ram);
    let memberships = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = cgroup_headrooms(Path::new("/sys/fs/cgroup"), &memberships);
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    let available = limits.chain(machine).min().map_or(f64::INFINITY, |bytes| bytes as f64);
    if bytes > available {
        return Err(too_large(bytes, what, &format!("the {:.2} GB available", available / 1e9)));
    }
    try_allocate::<u8>(bytes as usize, what).map(|probe| drop(std::hint::black_box(probe)))
}

/// The bytes left under each limit on the process's cgroups and their ancestors. sysinfo reads only
/// the root's, and so misses those of Slurm and systemd.
fn cgroup_headrooms(root: &Path, memberships: &str) -> impl Iterator<Item = u64> {
    let hierarchies = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let names = match controllers {
            "" => ("memory.max", "anon "),
            "memory" => ("memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        Some((controllers, Path::new(group), names))
    });
    hierarchies.flat_map(move |(controllers, group, (limit, used))| {
        group.ancestors().filter_map(move |group| {
            let read = |name| read_to_string(root.join(controllers).join(group).join(name));
            let limit: u64 = read(limit).ok()?.trim().parse().ok()?;
            // Cached files count towards the limit too, but give way.
            let statistics = read("memory.stat").unwrap_or_default();
            let used = statistics.lines().find_map(|line| line.strip_prefix(used)?.parse().ok());
            Some(limit.saturating_sub(used.unwrap_or(0)))
        })
    })
}

/// An empty vector with room for `count` items.
pub fn reserve<T>(count: usize, what: &str) -> Result<Vec<T>> {
    check_fits(count as f64 * size_of::<T>() as f64, what)?;
    try_allocate(count, what)
}

fn try_allocate<T>(count: usize, what: &str) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    let bytes = count as f64 * size_of::<T>() as f64;
    vector.try_reserve_exact(count).map_err(|_| too_large(bytes, what, "this process may use"))?;
    Ok(vector)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_found_in_every_ancestor_of_both_cgroup_versions() {
        let root = std::env::temp_dir().join(format!("motslab-cgroups-{}", std::process::id()));
        for (file, text) in [
            ("job/step/memory.max", "max\n"),
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon_thp 7\nanon 300\nfile 600\n"),
            ("other/memory.max", "5\n"),
            ("memory/slurm/memory.limit_in_bytes", "2000\n"),
            ("memory/slurm/memory.stat", "rss 1\ntotal_rss 100\n"),
        ] {
            std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            std::fs::write(root.join(file), text).unwrap();
        }
        let memberships = "5:cpu:/other\n4:memory:/slurm/job\n0::/job/step\n";
        assert_eq!(cgroup_headrooms(&root, memberships).collect::<Vec<_>>(), [1900, 700]);
        std::fs::remove_dir_all(root).unwrap();
    }
}
