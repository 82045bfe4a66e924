//! A file that is cut short or has a byte changed gives a result or an error, never a crash.

use crate::support::{Folder, SUBTREE_TOTALS, TREE, gzip, npy_header};

/// About this many places of a file are tried, evenly spread.
const PLACES: usize = 60;

fn check_damage(folder: &Folder, file: &str, command: &str) {
    let script = format!("exec {command} --output out.npy");
    folder.succeed(&script);
    let sound = folder.read(file);
    let mut refusals = 0;
    for at in (0..sound.len()).step_by(sound.len().div_ceil(PLACES)) {
        let changed = |byte| [&sound[..at], &[byte], &sound[at + 1..]].concat();
        for damaged in [sound[..at].to_vec(), changed(b'9'), changed(!sound[at])] {
            folder.write(file, &damaged);
            let outcome = folder.run(&script);
            let is_refusal = outcome.code == Some(1) && outcome.stderr.contains("error: ");
            assert!(
                is_refusal || outcome.code == Some(0),
                "{}: {outcome:?}",
                damaged.escape_ascii()
            );
            refusals += usize::from(is_refusal);
        }
    }
    assert!(refusals > 0, "{file} is not what the command reads");
}

#[test]
fn graphs() {
    let matrix = "%%MatrixMarket matrix coordinate real general\n5 5 2\n2 1 0.5\n5 3 -1e3\n";
    let array = [npy_header("<i4", "(2, 2)"), [1, 4, 0, 2].map(i32::to_le_bytes).concat()].concat();
    let named = "from,to\n\"a,1\",b\nc,b\nd,e\n";
    for sound in [TREE.into(), named.into(), matrix.into(), array, gzip(TREE.as_bytes())] {
        let folder = Folder::new();
        folder.write("tree.csv", sound);
        check_damage(&folder, "tree.csv", SUBTREE_TOTALS);
    }
}

#[test]
fn features() {
    check_damage(&Folder::new(), "x.npy", SUBTREE_TOTALS);
    let weighted = SUBTREE_TOTALS.replace("copy_u", "u_mul_e --edge-features w.npy");
    check_damage(&Folder::new(), "w.npy", &weighted);
}

#[test]
fn weights() {
    let infer = "graphprop infer --graph tree.csv --features x.npy --model sage \
        --weights sage.safetensors";
    check_damage(&Folder::new(), "sage.safetensors", infer);
}
