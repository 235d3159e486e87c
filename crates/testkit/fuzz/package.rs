//! No files make the package reader panic or hang. A form feed starts each, and its first line is its path.
#![no_main]

use paperclip_package::{File, Files, ImportRequest};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = |part: &[u8]| {
        let (path, content) = part.split_at(part.iter().position(|&byte| byte == b'\n')?);
        Some((String::from_utf8_lossy(path).into_owned(), File::from(content[1..].to_vec())))
    };
    let files: Files = bytes.split(|&byte| byte == b'\x0C').filter_map(file).collect();
    if let Ok(import) = ImportRequest::of(files).read() {
        import.package.report.check().ok();
    }
});
