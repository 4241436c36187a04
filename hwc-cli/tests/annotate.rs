//! `hwc annotate`, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::Command;

/// A file with `@` wherever the attribute belongs.
const MARKED: &str = r##"//! Größe.
use std::fmt;

/// Documented.
#[inline]
@
pub(crate) async unsafe fn free() {
    @
    fn nested() {}
    let _text = "#[hwc::count_events] fn in_a_string() {}";
}

const fn constant() {}

#[unsafe(naked)]
extern "C" fn naked() {}

@
impl fmt::Debug for S { fn fmt(&self) {} }
impl Copy for S {}
trait Required { fn f(); }
mod inline { @ trait Provided { fn f() {} } }
mod elsewhere;

#[cfg_attr(feature = "profile", hwc::count_events(sample = 2))]
fn by_hand() {}

#[count_events(skip)]
mod skipped {
    fn covered() {}
}
"##;

fn bare() -> String {
    MARKED.replace("@\n    ", "").replace("@\n", "").replace("@ ", "")
}

/// The exit code and the message.
fn annotate(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hwc"));
    let output = command.arg("annotate").args(arguments).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn it_adds_each_attribute_once_and_removing_restores_every_byte() {
    let savings: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| format!("#!/usr/bin/env cargo\n{}", text.trim_end()),
        |text| text.replace("    ", "\t"),
    ];
    for saved in savings {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("lib.rs");
        fs::write(&file, saved(&bare())).unwrap();
        let run = |arguments: &[&str], message: &str, text: &str| {
            assert_eq!(annotate(folder.path(), arguments), (0, format!("hwc: {message}\n")));
            assert_eq!(fs::read_to_string(&file).unwrap(), saved(text));
        };
        let plain = MARKED.replace('@', "#[hwc::count_events]");
        run(&[".", "lib.rs"], "added 4 attributes in 1 file", &plain);
        run(&["."], "added 0 attributes in 0 files", &plain);
        run(&["--remove", "."], "removed 4 attributes in 1 file", &bare());

        let timed = MARKED.replace('@', "#[hwc::count_events(WALL_TIME)]");
        run(&["--with", " WALL_TIME", "."], "added 4 attributes in 1 file", &timed);
        run(&["--remove", "."], "removed 0 attributes in 0 files", &timed);
        run(&["--remove", "--with", "WALL_TIME", "."], "removed 4 attributes in 1 file", &bare());
    }
}

#[test]
fn a_search_leaves_out_build_folders_and_hidden_ones() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["src/target/a.rs", "target/a.rs", "target/CACHEDIR.TAG", ".git/a.rs", "a.txt"] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "fn f() {}").unwrap();
    }
    assert_eq!(annotate(folder.path(), &["."]).1, "hwc: added 1 attribute in 1 file\n");
    let text = fs::read_to_string(folder.path().join("src/target/a.rs")).unwrap();
    assert_eq!(text, "#[hwc::count_events]\nfn f() {}");
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("script.rs");
    fs::write(&file, "fn f() {}").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    assert_eq!(annotate(folder.path(), &["script.rs"]).0, 0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn bad_input_is_named_and_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("empty")).unwrap();
    fs::write(folder.path().join("a.rs"), "fn f() {}").unwrap();
    fs::write(folder.path().join("b.rs"), "fn f() {}\nfn 7() {}").unwrap();
    for (arguments, part) in [
        (&["."][..], "b.rs:2: expected identifier"),
        (&["a.rs", "absent.rs"], "cannot read absent.rs"),
        (&["a.rs", "empty"], "empty has no .rs file"),
        (&["a.rs", "--with", "WALL_TIME CPU_TIME"], "with commas between them"),
        (&["a.rs", "--with", "WALL_TIME // why"], "with commas between them"),
    ] {
        let (code, message) = annotate(folder.path(), arguments);
        assert!(code == 2 && message.contains(part), "{message}");
        assert_eq!(fs::read_to_string(folder.path().join("a.rs")).unwrap(), "fn f() {}");
    }
}
