//! Archives whose contents cannot be read in one stream, and are unpacked into a folder.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::element::fault;
use super::stream::Stream;
use crate::files::ending;

/// Deflate shrinks data by at most this factor, so an archive that holds more has members that overlap.
const MOST_EXPANSION: u64 = 1040;

/// Gives the file that it has made.
pub(super) fn gunzip(stream: &Stream, folder: &Path) -> io::Result<PathBuf> {
    let path = folder.join(stream.path.file_stem().unwrap_or("scan".as_ref()));
    io::copy(&mut stream.open()?, &mut File::create(&path)?).map(|_| path)
}

/// Gives the only file or the only header that the archive holds, or the folder if it holds slices.
pub(super) fn unzip(path: &Path, folder: &Path) -> io::Result<PathBuf> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
    let (mut names, mut room) = (Vec::new(), MOST_EXPANSION * std::fs::metadata(path)?.len());
    for nth in 0..archive.len() {
        let member = archive.by_index(nth)?;
        let name = member
            .enclosed_name()
            .filter(|_| member.is_file())
            .and_then(|own| Some(own.file_name()?.to_str()?.to_owned()));
        if let Some(name) = name.filter(|name| !name.starts_with('.')) {
            let mut file = File::create_new(folder.join(&name))
                .or_else(|cause| fault(format!("cannot unpack {name}: {cause}")))?;
            room -= io::copy(&mut member.take(room), &mut file)?;
            names.push(name);
        }
    }
    let with = |endings: &[&str]| {
        Vec::from_iter(names.iter().filter(|name| endings.contains(&&*ending(name.as_ref()))))
    };
    match (&names[..], &with(&["mhd", "nhdr"])[..]) {
        _ if room == 0 => fault("it unpacks to more than an archive can hold"),
        ([only], _) | (_, &[only]) => Ok(folder.join(only)),
        _ if !with(&["tif", "tiff", "png"]).is_empty() => Ok(folder.to_owned()),
        _ => fault(format!(
            "it holds {} files, such as {}: unpack it, and name one",
            names.len(),
            names[..names.len().min(4)].join(", ")
        )),
    }
}
