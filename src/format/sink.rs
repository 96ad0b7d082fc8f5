//! Writing a file whole or not at all.

use crate::error::{Error, Result};
use flate2::write::GzEncoder;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The file is gzipped if its name says so.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let encode = |file: &std::fs::File| {
        if !super::source::is_gzip(path) {
            return buffered(file, fill);
        }
        let mut encoder = GzEncoder::new(file, flate2::Compression::fast());
        buffered(&mut encoder, fill).and_then(|()| encoder.try_finish())
    };
    replace(path, encode).map_err(|cause| cause.downcast().unwrap_or_else(|cause| Error::io("write", path, cause)))
}

pub fn buffered(sink: impl Write, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, sink);
    fill(&mut out).and_then(|()| out.flush())
}

/// What `fill` writes.
pub fn text(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    fill(&mut bytes).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

fn replace(path: &Path, fill: impl FnOnce(&std::fs::File) -> io::Result<()>) -> io::Result<()> {
    let existing = std::fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe is written to, not replaced.
        return fill(&std::fs::OpenOptions::new().write(true).open(path)?);
    }
    let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = path.parent().unwrap_or(&path);
    // Created as any new file is, so that the umask decides who may read it.
    let draft = tempfile::Builder::new().prefix(".sumout").make_in(folder, |name| std::fs::File::create_new(name))?;
    existing.map_or(Ok(()), |existing| draft.as_file().set_permissions(existing.permissions()))?;
    fill(draft.as_file())?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
