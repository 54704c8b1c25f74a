//! What Linux knows of a process's CPU time and memory.

use std::fs;

use crate::Result;

/// The scheduler's own count for all threads. Unlike `utime`, it is not sampled.
pub fn cpu_micros(process: u32) -> Result<f64> {
    let mut nanos = 0;
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        let line = fs::read_to_string(thread?.path().join("schedstat"))?;
        nanos += line.split(' ').next().unwrap_or_default().parse::<u64>()?;
    }
    Ok(nanos as f64 / 1e3)
}

pub fn resident_bytes(process: u32) -> Result<usize> {
    let kibibytes = field(&format!("/proc/{process}/status"), "VmRSS")?;
    Ok(kibibytes.trim_end_matches(" kB").parse::<usize>()? << 10)
}

/// The size of the largest WebAssembly memory. Envoy does not report it, but V8 follows each with
/// gigabytes of inaccessible addresses, which no other writable mapping of whole 64 KiB pages has.
pub fn vm_bytes(process: u32) -> Result<usize> {
    const GUARD_BYTES: usize = 3 << 30;
    let maps = fs::read_to_string(format!("/proc/{process}/maps"))?;
    let mappings: Vec<_> = maps.lines().filter_map(mapping).collect();
    let memories = mappings.windows(2).filter_map(|pair| match pair {
        [(memory, "rw-p"), (guard, "---p")] if memory.end == guard.start && guard.len() > GUARD_BYTES => {
            Some(memory.len()).filter(|bytes| bytes % (64 << 10) == 0)
        }
        _ => None,
    });
    Ok(memories.max().ok_or("Envoy has no WebAssembly memory")?)
}

/// The value on the first `NAME: value` line of a file under `/proc`.
pub fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let value = text.lines().filter_map(|line| line.split_once(':')).find(|(own, _)| own.trim() == name);
    Ok(value.ok_or(format!("{file} has no {name}"))?.1.trim().into())
}

fn mapping(line: &str) -> Option<(std::ops::Range<usize>, &str)> {
    let mut columns = line.split(' ');
    let (start, end) = columns.next()?.split_once('-')?;
    let address = |hex| usize::from_str_radix(hex, 16).ok();
    Some((address(start)?..address(end)?, columns.next()?))
}
