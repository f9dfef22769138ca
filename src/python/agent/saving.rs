//! An agent's state on its way into a file, and that file on its way into place.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

const PIECE_BYTES: usize = 1 << 20;

/// The state as JSON. All but its end goes to `write` in pieces, if there is one.
pub fn write_state(state: impl Serialize, write: Option<&Bound<PyAny>>) -> PyResult<String> {
    let mut pieces = Pieces { text: Vec::new(), write };
    state
        .serialize(&mut Serializer::with_formatter(&mut pieces, PythonFloats))
        .map_err(io::Error::from)?;
    Ok(String::from_utf8(pieces.text)?)
}

struct Pieces<'a, 'py> {
    text: Vec<u8>,
    write: Option<&'a Bound<'py, PyAny>>,
}

impl Write for Pieces<'_, '_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.text.len() >= PIECE_BYTES {
            self.flush()?;
        }
        self.text.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(write) = self.write {
            write.call1((PyBytes::new(write.py(), &self.text),)).map_err(io::Error::other)?;
            self.text.clear();
        }
        Ok(())
    }
}

/// Spells numbers as Python does, which can then find the checksum of a file that was reformatted.
struct PythonFloats;

impl Formatter for PythonFloats {
    fn write_f64<W: ?Sized + Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        if value == 0.0 || (1e-4..1e16).contains(&value.abs()) {
            return CompactFormatter.write_f64(writer, value);
        }
        let text = format!("{value:e}");
        let (digits, exponent) = text.split_once('e').expect("it is in scientific notation");
        write!(writer, "{digits}e{:+03}", exponent.parse::<i32>().map_err(io::Error::other)?)
    }
}

/// A hash of a file's content, which tells whether it has changed.
#[pyfunction]
pub fn stamp(content: &[u8]) -> io::Result<u64> {
    stamp_of(content)
}

fn stamp_of(mut content: impl BufRead) -> io::Result<u64> {
    let mut hasher = DefaultHasher::new();
    while let bytes @ [_, ..] = content.fill_buf()? {
        let count = bytes.len();
        hasher.write(bytes);
        content.consume(count);
    }
    Ok(hasher.finish())
}

fn stamp_at(path: &Path) -> io::Result<u64> {
    stamp_of(BufReader::with_capacity(1 << 16, File::open(path)?))
}

/// Renames `partial` to `target` and returns true, unless `target` has another stamp than expected.
///
/// `known` has, by path, the stamp to expect and the number of the save that left it. A save with a
/// lower `number` has been overtaken, and is dropped. No thread or signal handler comes between these
/// steps, as the GIL is held, and no other process, as the folder is locked. The keys are plain text,
/// since hashing a `Path` would run Python code and so could give up the GIL.
#[pyfunction]
pub fn replace_unchanged(
    partial: PathBuf,
    target: &Bound<PyString>,
    known: &Bound<PyDict>,
    number: u64,
    forced: bool,
) -> PyResult<bool> {
    let path: PathBuf = target.extract()?;
    let entry: Option<(Option<u64>, u64)> =
        known.get_item(target)?.map(|entry| entry.extract()).transpose()?;
    let (expected, latest) = entry.unwrap_or_default();
    if latest > number {
        return Ok(true);
    }
    let new = stamp_at(&partial).map_err(os_error)?;
    let _lock = FolderLock::new(&path);
    if !forced {
        match stamp_at(&path) {
            Ok(found) if Some(found) != expected => return Ok(false),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(os_error(error)),
            _ => {}
        }
    }
    std::fs::rename(partial, &path).map_err(os_error)?;
    known.set_item(target, (new, number))?;
    Ok(true)
}

/// With its code, as Python's own calls raise it. The last argument counts only on Windows.
fn os_error(error: io::Error) -> PyErr {
    let code = error.raw_os_error();
    PyOSError::new_err((code, error.to_string(), None::<()>, code))
}

/// Where a file system has no locks, the comparison alone must do.
struct FolderLock(Option<File>);

impl FolderLock {
    fn new(member: &Path) -> Self {
        // Windows cannot lock a folder.
        let file = match cfg!(windows) {
            true => File::create(member.with_file_name(".motslab.lock")),
            false => File::open(member.with_file_name(".")),
        };
        Self(file.ok().filter(|file| file.lock().is_ok()))
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough if a child process has inherited the file.
        _ = self.0.as_ref().map(File::unlock);
    }
}
