//! Reading binary formats, and writing files.

use crate::{assert_refused, build_npy, generate_keys, read_bytes};
use cdfsort_data::{
    Distribution, Family, KeyType, Keys, ReadOptions, Result, check_output, read_column, write_keys,
};
use half::f16;
use std::fs;

fn read_keys(name: &str, bytes: impl AsRef<[u8]>) -> Result<Keys> {
    Ok(read_bytes(name, bytes, "")?.keys)
}

fn build_sosd(count: u64, data: &[u8]) -> Vec<u8> {
    [&count.to_le_bytes(), data].concat()
}

#[test]
fn every_type_round_trips_through_every_format() {
    let directory = tempfile::tempdir().unwrap();
    for key in KeyType::ALL {
        let keys = Distribution::from(Family::Mixture).generate_keys(key, 1001, 1).unwrap();
        for name in [
            "k.npy",
            "k.npy.zst",
            "k.sosd",
            "k.sosd.zst",
            "k.bin",
            "k.raw.zst",
            "k.txt",
            "k.CSV",
            "k.tsv.zst",
            "k.csv.gz",
            "k.parquet",
            "k.arrow",
            "k.arrows.gz",
        ] {
            let path = directory.path().join(name);
            if key == KeyType::Bf16 && (name.contains("parquet") || name.contains("arrow")) {
                assert_refused(write_keys(&path, keys.clone(), None), &["cannot hold bf16"]);
                continue;
            }
            write_keys(&path, keys.clone(), None).unwrap();
            assert_eq!(
                read_column(&path, &ReadOptions { key: Some(key), ..Default::default() }).unwrap().keys,
                keys,
                "{name}"
            );
        }
    }
}

#[test]
fn npy_is_read_in_either_byte_order_under_any_name() {
    assert_eq!(
        read_keys("k.npy", build_npy(">u2", "(2,)", &[1, 0, 0, 2])).unwrap(),
        Keys::from_slice(&[256u16, 2])
    );
    assert_eq!(
        read_keys("k.bin", build_npy("<i2", "(2, 1)", &[1, 0, 255, 255])).unwrap(),
        Keys::from_slice(&[1i16, -1])
    );
    assert_eq!(read_keys("k", build_npy(">f2", "(1,)", &[0x3c, 0])).unwrap(), Keys::from_slice(&[f16::ONE]));
    assert!(read_keys("k.npy", build_npy("<f8", "(0,)", &[])).unwrap().is_empty());
}

#[test]
fn npy_headers_from_python_2_are_read() {
    assert_eq!(read_keys("k.npy", build_npy("|u1", "(5L,)", &[7; 5])).unwrap(), Keys::from_slice(&[7u8; 5]));
    assert_eq!(
        read_keys("k.npy", build_npy("|u1", "(1L, 2L)", &[7; 2])).unwrap(),
        Keys::from_slice(&[7u8; 2])
    );
}

#[test]
fn npy_headers_with_deeply_nested_brackets_are_refused_in_linear_time() {
    for (opening, closing) in [("(", ")"), ("[", "]"), ("{", "}")] {
        let shape = format!("{}1{}", opening.repeat(20_000), closing.repeat(20_000));
        assert_refused(read_keys("k.npy", build_npy("|u1", &shape, &[0])), &["`shape`"]);
    }
}

#[test]
fn sosd_takes_its_type_from_its_name() {
    let file = build_sosd(2, &[1, 0, 0, 0, 0, 1, 0, 0]);
    let keys = Keys::from_slice(&[1u32, 256]);
    assert_eq!(read_keys("books_200M_uint32", &file).unwrap(), keys);
    assert_eq!(read_keys("books_200M_uint32.zst", zstd::encode_all(&file[..], 1).unwrap()).unwrap(), keys);
    assert_refused(read_keys("books_uint32.bin", &file), &["--format sosd"]);
    assert_eq!(read_bytes("books_uint32.bin", &file, "--format sosd").unwrap().keys, keys);
}

#[test]
fn damaged_and_unsuitable_files_are_refused_with_the_cause() {
    assert_refused(
        read_keys("k_uint64", build_sosd(3, &[0; 16])),
        &["3 u64 keys", "24 bytes", "16 bytes", "truncated"],
    );
    assert_refused(read_keys("k_uint32", build_sosd(2, &[0; 16])), &["8 bytes", "16 bytes", "another type"]);
    assert_refused(read_keys("k_uint64", build_sosd(u64::MAX, &[0; 8])), &["18446744073709551615 u64 keys"]);
    assert_refused(read_keys("k_uint64", [1, 2, 3]), &["3 bytes"]);
    assert_refused(
        read_keys("k.npy", build_npy("<f4", "(1000000000000,)", &[0; 8])),
        &["4000000000000 bytes", "8 bytes"],
    );
    assert_refused(read_keys("k.npy", &build_npy("<f4", "(1,)", &[])[..20]), &["truncated"]);
    assert_refused(read_keys("k.npy", build_npy("<c8", "(1,)", &[0; 8])), &["<c8"]);
    assert_refused(read_keys("k.npy", build_npy("|u1", "(2, 2)", &[0; 4])), &["[2, 2]"]);
    assert_refused(read_keys("k", []), &["empty"]);
    assert_refused(read_keys("k.bin", [0; 8]), &["--key"]);
    assert_refused(read_bytes("k.csv.xz", [0; 8], "--key u32"), &[".xz is not a key format"]);
    assert_refused(read_bytes("k.csv.gz", [0; 16], "--key u32"), &["gzip", "damaged"]);
    assert_refused(read_bytes("k.bin", build_sosd(100, &[0; 400]), "--key u32"), &["--format sosd"]);
    assert_refused(read_bytes("k.bin", [0; 7], "--key u32"), &["7 bytes", "4-byte"]);
    assert_refused(read_bytes("k.npy", build_npy("|u1", "(1,)", &[0]), "--key u32"), &["u8 keys, not u32"]);

    let compress = |file: Vec<u8>| zstd::encode_all(&file[..], 1).unwrap();
    assert_refused(read_keys("k_uint64.zst", compress(build_sosd(3, &[0; 16]))), &["24 bytes", "16 bytes"]);
    assert_refused(read_keys("k_uint64.zst", compress(build_sosd(1 << 50, &[]))), &["8.0 PiB"]);
    let compressed =
        compress(build_sosd(1000, Keys::from_slice(&generate_keys::<u64>("uniform", 1000)).as_bytes()));
    assert_refused(read_keys("k_uint64.zst", &compressed[..4000]), &["zstd", "truncated"]);
}

#[test]
fn unsuitable_outputs_are_refused_and_create_no_file() {
    let directory = tempfile::tempdir().unwrap();
    let check = |name: &str| check_output(&directory.path().join(name), KeyType::U32, None);
    check("k.npy").unwrap();
    assert_refused(check("k"), &["--output-format"]);
    assert_refused(check("k_uint64"), &["put uint32"]);
    assert_refused(check("missing/k.npy"), &["cannot write in"]);
    assert_refused(check(""), &["directory"]);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn writing_replaces_the_file_behind_a_link_and_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [file, link] = ["file.txt", "link.txt"].map(|name| directory.path().join(name));
    symlink("file.txt", &link).unwrap();
    write_keys(&link, Keys::from_slice(&[2u8, 1]), None).unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    let opened_before = fs::File::open(&file).unwrap();

    write_keys(&link, Keys::from_slice(&[1u8, 2]), None).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&file).unwrap(), "1\n2\n");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "2\n1\n");

    fs::set_permissions(&file, PermissionsExt::from_mode(0o440)).unwrap();
    assert_refused(write_keys(&link, Keys::from_slice(&[3u8]), None), &["read-only"]);
}
