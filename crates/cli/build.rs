//! Puts the backend's template and functions into the command, for `make dist`.
//!
//! They are not files beside it, because pipx and uv copy the command elsewhere on Windows.

use std::path::PathBuf;
use std::{env, fs, io};

const VARIABLE: &str = "LONGHAUL_BUNDLE";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let mut entries = Vec::new();
    if let Some(folder) = env::var_os(VARIABLE) {
        let folder = PathBuf::from(folder);
        if !folder.is_absolute() || !folder.join("template.json").is_file() {
            println!("cargo::error={VARIABLE} must be the absolute path of dist/backend");
            return Ok(());
        }
        println!("cargo::rerun-if-changed={}", folder.display());
        for file in fs::read_dir(folder)? {
            let file = file?;
            let (name, path) = (file.file_name(), file.path());
            entries.push(format!("({name:?}, include_bytes!({path:?}))"));
        }
    }
    entries.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("bundle.rs"), format!("&[{}]", entries.join(", ")))
}
