//! What the output of a sort holds, and when a file may be replaced.

use crate::{assert_refused, build_npy, encode_utf16, read_bytes, sort_bytes};
use cdfsort_data::Keys;
use cdfsort_data::OutputContent::{self, Indices, Rows};
use std::io::{Read, Write};

const KEYS_ONLY: OutputContent = OutputContent::Keys;

fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn text_output_keeps_rows_keys_or_indices() {
    let fares = "id,fare\n007,2.50\n003,1.00\n";
    let ages = "id,v\n1,22\n2,\n3,NA\n4,7\n";
    for (input_name, text, arguments, output_name, content, expected) in [
        ("a.csv", fares, "--column fare", "b.csv", Rows, "id,fare\n003,1.00\n007,2.50\n"),
        ("a.csv", fares, "--column fare", "b.csv", KEYS_ONLY, "1.0\n2.5\n"),
        ("a.csv", fares, "--column fare", "b.txt", Rows, "1.0\n2.5\n"),
        ("a.csv", "t,v\r\n\"a,b\",2\r\n\"c\td\",1", "", "b.tsv", Rows, "t\tv\r\n\"c\td\"\t1\r\na,b\t2\r\n"),
        ("a.tsv", "t\tv\na,b\t2\nc\t1\n", "", "b.csv", Rows, "t,v\nc,1\n\"a,b\",2\n"),
        ("a.txt", "# x y\n5  1\n3 2\n", "--column x", "b.txt", Rows, "# x y\n3 2\n5  1\n"),
        ("a.txt", "# x y\n5  1\n3 2\n", "--column x", "b.csv", Rows, "x,y\n3,2\n5,1\n"),
        ("a.csv", "# of runs,v\n5,1\n", "--column v", "b.tsv", Rows, "# of runs\tv\n5\t1\n"),
        ("a.txt", "02\n1e0\nNA\n", "", "b.txt", Rows, "1.0\n2.0\nNA\n"),
        ("a.csv", ages, "--column v", "b.csv", Rows, "id,v\n4,7\n1,22\n2,\n3,NA\n"),
        ("a.csv", ages, "--column v", "b.txt", Indices, "3\n0\n1\n2\n"),
        ("a.csv", "b,2\na,1\n,\n", "--column 2", "a.csv", Rows, "a,1\nb,2\n,\n"),
        ("a.csv", "b,2\n,\na,1\n", "--column 2", "a.csv", Rows, "a,1\nb,2\n,\n"),
        ("a.csv", "fare\n3.0\n\n1.0\n", "", "a.csv", Rows, "fare\n1.0\n3.0\n\n"),
        ("a.csv", "name,v\n\"A\r\nx\",5\nB,3\n", "--column v", "a.csv", Rows, "name,v\nB,3\n\"A\r\nx\",5\n"),
        ("a.txt", "13/01/2004\n01/01/2004\n", "", "b.txt", Rows, "01/01/2004\n13/01/2004\n"),
        ("a.txt", "13/01/2004\n01/01/2004\n", "", "b.txt", KEYS_ONLY, "2004-01-01\n2004-01-13\n"),
        ("a.txt", "2004-01-01T01:00+02:00\n", "", "b.txt", KEYS_ONLY, "2003-12-31T23:00:00Z\n"),
    ] {
        let output = sort_bytes(input_name, text, arguments, output_name, content).unwrap();
        assert_eq!(String::from_utf8(output).unwrap(), expected, "{text:?} to {output_name}");
    }
}

#[test]
fn rows_in_a_legacy_encoding_are_kept_byte_for_byte() {
    let output = sort_bytes("a.csv", b"city,v\nK\xf6ln,2\nN\xeemes,1\n", "--column v", "a.csv", Rows);
    assert_eq!(output.unwrap(), b"city,v\nN\xeemes,1\nK\xf6ln,2\n");
}

#[test]
fn argsort_refuses_a_blank_row_that_may_shift_the_indices() {
    for text in ["fare\n3.0\n\n1.0\n", "fare\r\n3.0\r\n\r\n1.0\r\n", "t,fare\na,3\n,\nb,1\n"] {
        assert_refused(
            sort_bytes("a.csv", text, "", "b.txt", Indices),
            &["line 3", "missing key", "indices"],
        );
    }
    assert_refused(sort_bytes("a.csv", "\n3.0\n1.0\n", "", "b.txt", Indices), &["line 1", "missing key"]);
    assert_eq!(sort_bytes("a.csv", "fare\n3.0\n1.0\n\n", "", "b.txt", Indices).unwrap(), b"1\n0\n");
}

#[test]
fn binary_output_stores_missing_values_as_nan_or_nat() {
    let floats = sort_bytes("a.csv", "v\nNA\n1.5\n", "", "b.npy", Rows).unwrap();
    assert_eq!(read_bytes("b.npy", floats, "").unwrap().keys, Keys::from_slice(&[1.5, f64::NAN]));
    assert_refused(sort_bytes("a.csv", "v\nNA\n1\n", "", "b.npy", Rows), &["no missing value", "i64"]);

    let ticks = Keys::from_slice(&[i64::MIN, 2, -1]);
    for (descriptor, expected_text) in [
        ("<M8[D]", "1969-12-31\n1970-01-03\nNA\n"),
        ("<M8[M]", "1969-12\n1970-03\nNA\n"),
        ("<M8[10ms]", "1969-12-31T23:59:59.990\n1970-01-01T00:00:00.020\nNA\n"),
        ("<m8[ns]", "-1\n2\nNA\n"),
    ] {
        let input = build_npy(descriptor, "(3,)", ticks.as_bytes());
        let output = sort_bytes("t.npy", &input, "", "t.npy", Rows).unwrap();
        assert!(String::from_utf8_lossy(&output).contains(&format!("'{descriptor}'")));
        assert!(output.ends_with(Keys::from_slice(&[-1, 2, i64::MIN]).as_bytes()));
        assert_eq!(sort_bytes("t.npy", &input, "", "t.txt", Rows).unwrap(), expected_text.as_bytes());
    }
}

#[test]
fn a_file_sorted_in_place_keeps_its_actual_format() {
    let utf16 = encode_utf16("\u{feff}30\n7\n12\n");
    assert_eq!(
        sort_bytes("u.dat", utf16, "--key u32", "u.dat", Rows).unwrap(),
        "\u{feff}7\n12\n30\n".as_bytes()
    );

    for name in ["g.dat", "g.csv.gz"] {
        let output = sort_bytes(name, compress_gzip(b"30\n7\n12\n"), "--key u32", name, Rows).unwrap();
        let mut text = String::new();
        flate2::read::GzDecoder::new(&output[..]).read_to_string(&mut text).unwrap();
        assert_eq!(text, "7\n12\n30\n");
    }
    let table = sort_bytes("t.dat", b"t,v\n\x01,2\nb,1\n", "--key u8 --column v", "t.dat", Rows);
    assert_eq!(table.unwrap(), b"t,v\nb,1\n\x01,2\n");
    let npy = sort_bytes("k.bin", build_npy("|u1", "(2,)", &[2, 1]), "", "k.bin", Rows).unwrap();
    assert!(npy.starts_with(b"\x93NUMPY") && npy.ends_with(&[1, 2]));
}

#[test]
fn a_file_is_not_overwritten_on_a_guess_about_its_format() {
    let sosd = Keys::from_slice(&[10u64, 90, 80, 70, 60, 50, 40, 30, 20, 15, 5]).as_bytes().to_vec();
    let narrow_sosd = Keys::from_slice(&[2u32, 0, 9, 8]).as_bytes().to_vec();
    for (name, bytes, expected_part) in [
        ("k.raw", b"30\n7\n12\n".to_vec(), "looks like text"),
        ("k.raw", encode_utf16("\u{feff}30\n7\n12\n"), "looks like text"),
        ("k.raw", encode_utf16("30\n7\n12\n"), "looks like text"),
        ("k.raw", b"30\r\n70\r\n120\r\n12\x1a".to_vec(), "looks like text"),
        ("k.bin", compress_gzip(b"30\n7\n12\n"), "gzip"),
        ("k.bin", b"PK\x03\x04\0\0\0\0".to_vec(), "zip archive"),
        ("k.bin", b"BZh11AY&".to_vec(), "bzip2"),
        ("k.bin", b"\xff\xfe\0\x003\0\0\0\n\0\0\x001\0\0\0".to_vec(), "looks like text"),
        ("k.bin", Keys::from_slice(&[u32::MAX, 120, 16, 0xa_0000]).as_bytes().to_vec(), "Arrow stream"),
        ("k.dat", vec![9, 0, 0, 0, 0, 0, 0, 1], "not overwritten"),
        ("g.bin", sosd.clone(), "--format sosd"),
        ("g.bin", narrow_sosd, "--format sosd"),
        ("g.bin.zst", zstd::encode_all(&sosd[..], 1).unwrap(), "--format sosd"),
    ] {
        assert_refused(sort_bytes(name, bytes, "--key u64", name, Rows), &[expected_part]);
    }
    assert_eq!(sort_bytes("k.dat", b"3\n1", "--key u8 --format raw", "k.dat", Rows).unwrap(), b"\n13");
    assert_eq!(sort_bytes("k.dat", [3, 1], "--key u8", "k.bin", Rows).unwrap(), [1, 3]);
    assert_refused(sort_bytes("a.csv", "t,v\na,1\n", "", "a.csv", KEYS_ONLY), &["would replace the text"]);
}
