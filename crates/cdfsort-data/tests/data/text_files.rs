//! Reading lists and tables as people, spreadsheets and data-frame libraries save them.

use crate::{assert_refused, encode_utf16, read_bytes};
use cdfsort_data::{Column, Key, Keys, Result};

const SECONDS_PER_DAY: i64 = 86_400;

fn read_csv(text: &str, arguments: &str) -> Result<Column> {
    read_bytes("keys.csv", text, arguments)
}

#[track_caller]
fn assert_column<K: Key>(text: &str, arguments: &str, expected_keys: &[K], expected_missing_rows: &[u64]) {
    let actual = read_csv(text, arguments).map(|column| (column.keys, column.missing_rows));
    let expected = (Keys::from_slice(expected_keys), expected_missing_rows.to_vec());
    assert_eq!(actual.map_err(|error| error.to_string()), Ok(expected), "{text:?} {arguments}");
}

#[track_caller]
fn assert_keys<K: Key>(text: &str, arguments: &str, expected_keys: &[K]) {
    assert_column(text, arguments, expected_keys, &[]);
}

#[test]
fn dialects_of_a_table_give_the_same_keys() {
    for text in [
        "city,price\nOslo,1250.5\nRome,-3\n",
        "\u{feff}city,price\r\nOslo,1250.5\r\nRome,-3",
        "city,price\rOslo,1250.5\rRome,-3\r",
        "city\tPrice \nOslo, Norway\t1250.5\nRome, Italy\t-3\n",
        "city;price\nOslo;1250,5\nRome;-3\n",
        "sep=;\ncity;price\nOslo;1.250,5\nRome;\u{2212}3\n",
        "city;price\nOslo;1\u{a0}250,5\nRome;-3\n",
        "city,price\nOslo,\"1,250.5\"\n\"Ro\nme\",-3e0\n",
        "city, price\nOslo, \"1250.5\"\nRome, -3\n",
        "city,price,\n\nOslo,1250.5,\n  \n,,\nRome,-3,\n,,\n\n",
        "Prices, 2024\n\ncity;price\nOslo;1250,5\nRome;-3\n",
        "Prices,\n,\ncity,price\nOslo,1250.5\nRome,-3\n",
        "price,\ncity,price\nOslo,1250.5\nRome,-3\n",
        "2024\ncity,price\nOslo,1250.5\nRome,-3\n",
    ] {
        for arguments in ["--column price", "--column 2", ""] {
            assert_keys(text, arguments, &[1250.5, -3.0]);
        }
    }
    for text in
        ["city   price\n\"New York\" 1250.5\n  Rome    -3  \n", "# city price\nOslo 1250.5\nRome -3\n"]
    {
        for arguments in ["--column price", "--column 2", "--separator space"] {
            assert_keys(text, arguments, &[1250.5, -3.0]);
        }
    }
    assert_keys("# of runs,v\n5,1\n3,2\n", "--column # of runs", &[5i64, 3]);
    let utf16 = encode_utf16("\u{feff}größe\r\n7\r\n");
    assert_eq!(read_bytes("k.txt", utf16, "--column größe").unwrap().keys, Keys::from_slice(&[7i64]));
}

#[test]
fn dialects_of_a_list_give_the_same_keys() {
    for text in [
        "1.5\n2\n",
        " 1.5 \r\n\r\n+2",
        "x\n1.5\n2\n",
        "# n = 2\n# x\n1.5\n2\n",
        "Last year's prices\nprice\n1.5\n2\n",
        "2024 prices\n\nprice\n1.5\n2\n",
        "1,5;\n2;\n",
        "\"1,5\"\n2\n",
    ] {
        assert_keys(text, "", &[1.5, 2.0]);
    }
    assert_keys("price\n1,5\n2,25\n", "--column price", &[1.5, 2.25]);
    assert_keys("1,5\n2,25\n", "--column 2", &[5i64, 25]);
}

#[test]
fn explicit_options_override_detection() {
    assert_keys("1,5\n2,25\n", "--decimal comma", &[1.5, 2.25]);
    assert_keys("Preis, EUR\n1,5\n2,25\n", "--decimal comma --column 1", &[1.5, 2.25]);
    assert_keys("id,price\n1,\"1,5\"\n2,7\n", "--decimal comma --column price", &[1.5, 7.0]);
    assert_keys("a;b\nx;1.234\n", "--decimal comma --column b", &[1234i64]);
    assert_keys("1,5;2\n3,7;4\n", "--separator comma --column 1", &[1i64, 3]);
    assert_keys("7,7\n1,2\n3,4\n", "--skip-lines 1 --column 2", &[2i64, 4]);
    let years = "city,2023,2024\nOslo,5,9\n";
    assert_keys(years, "--column 2024", &[9i64]);
    assert_keys(years, "--header yes --column 2", &[5i64]);
    assert_keys(years, "--header no --column 2", &[2023i64, 5]);
    let numbered = "0,1,2\n5,50,500\n3,70,300\n";
    assert_keys(numbered, "--column name=1", &[50i64, 70]);
    assert_keys(numbered, "--header yes --column number=1", &[5i64, 3]);
}

#[test]
fn no_data_row_is_taken_for_a_title_or_a_header() {
    let table = "name,score,note\nAl,5,\nBo,NA,ill\nCy,3,late\nDi,1,ok\n";
    for arguments in ["--column 2 --header yes", "--column 2", "--column score", ""] {
        assert_column(table, arguments, &[5i64, 3, 1], &[1]);
    }
    assert_keys("0.5,0,1\n0.25,0,2\n", "--column 1", &[0.5, 0.25]);
    assert_keys("firm,v\nShell,5\nTotal,8\nEni,4\n", "--column v", &[5i64, 8, 4]);
    assert_keys("# 1,5\n# 2,3\n# 3,4\n", "--column 2", &[5i64, 3, 4]);
    assert_keys("5 1\n3 2\n", "--column 1", &[5i64, 3]);
    assert_keys("a;b;c\n1;5;\n2;3\n", "--column b", &[5i64, 3]);

    let series = read_csv("0\n5\n3\n9\n", "").unwrap();
    assert_eq!(series.keys, Keys::from_slice(&[0i64, 5, 3, 9]));
    assert!(series.notes[0].contains("no header"));
}

#[test]
fn a_note_with_a_number_in_the_key_column_is_skipped_only_above_a_named_header() {
    let text = "price\nRows,2,\ncity,price,note\nOslo,1250.5,a;b\nRome,-3,c;d\n";
    assert_keys(text, "--column price", &[1250.5, -3.0]);
    assert!(read_csv(text, "--column price").unwrap().notes[0].contains("starts at line 3"));
    assert_keys(text, "--column 2 --skip-lines 2", &[1250.5, -3.0]);
    assert!(read_csv(text, "--column 2").is_err());
    assert_refused(
        read_csv("Al,5,\nBo,unknown,ill\nCy,3,late\n", "--column 2"),
        &["line 2", "--skip-lines 1"],
    );
    assert_refused(read_csv("Al,1\nname,v\nCy,3\n", "--column v"), &["line 1", "--skip-lines 1"]);
}

#[test]
fn missing_values_are_recorded_by_row() {
    assert_column("id,age\n1,22\n2,\n3,NA\n4,7\n", "--column age", &[22i64, 7], &[1, 2]);
    assert_column("a,b\nx,\ny,2\n", "--column 2", &[2i64], &[0]);
    assert_column("price\nn/a\n1\n\"\"\nNULL\n2.5\n", "", &[1.0, 2.5], &[0, 2, 3]);
    assert_column("v\n9007199254740993\nNA\nNaN\n", "", &[(1i64 << 53) + 1], &[1, 2]);
    assert_column::<i64>("a,b\nx,\ny,\n", "--column b", &[], &[0, 1]);
}

#[test]
fn dates_and_times_become_ticks_of_the_coarsest_exact_unit() {
    assert_keys("1970-01-03\n1969/12/31\nFeb 1 1970\n2-Jan-1970\n1970-03\n", "", &[2i64, -1, 31, 1, 59]);
    for time in
        [" 08:00:00", "T08:00", "T08:00:00Z", "T09:30:00+01:30", " 03:00:00 -0500", " 09:00+01", " 8:00 AM"]
    {
        let text = format!("d,t\n1970-01-02,3\n1970-01-01{time},4\n");
        assert_keys(&text, "--column d", &[SECONDS_PER_DAY, 8 * 3600]);
    }
    assert_keys("1970-01-01 00:00:01\n1970-01-01 00:00:00.25\n", "", &[1000i64, 250]);
    assert_keys("2024-01-01T00:00:00.000000001\n", "", &[1_704_067_200_000_000_001i64]);
    assert_keys("start\n00:01\n10:00:01\n", "", &[60i64, 36_001]);
    assert_column("d\nNaT\n1970-01-02\nnan\n", "", &[1i64], &[0, 2]);

    assert_keys("01/02/1970\n03/04/1970\n", "--date-order dmy", &[31i64, 92]);
    assert_keys("01/02/1970\n03/04/1970\n", "--date-order mdy", &[1i64, 62]);
    assert_keys("01.02.1970\n13.01.1970\n", "", &[31i64, 12]);
}

#[test]
fn the_detected_type_holds_every_cell_exactly() {
    assert_keys("-9223372036854775807\n9007199254740993\n", "", &[-i64::MAX, (1 << 53) + 1]);
    assert_keys("1\n18446744073709551615\n", "", &[1, u64::MAX]);
    assert_keys("1.0\n18446744073709551615.0\n", "", &[1, u64::MAX]);
    assert_keys("1\n-0.0\n-NaN\ninf\n", "", &[1.0, -0.0, -f64::NAN, f64::INFINITY]);
    assert_keys("100000000000000000000\n0.5\n", "", &[1e20, 0.5]);
    assert_refused(read_csv("9007199254740993\n0.5\n", ""), &["line 1", "round", "--key f64"]);
    assert_refused(read_csv("-1\n18446744073709551615\n", ""), &["neither i64 nor u64"]);

    assert_keys("1.8446744073709551615e19\n120e-1\n", "--key u64", &[u64::MAX, 12]);
    assert_refused(read_csv("255\n256\n", "--key u8"), &["line 2", "`256`", "range of u8"]);
    assert_refused(read_csv("1\n2.5\n", "--key i32"), &["line 2", "whole"]);
    assert_refused(read_csv("1e39\n", "--key f32"), &["range of f32"]);
}

#[test]
fn invalid_cells_and_rows_are_refused_with_their_line() {
    for (text, arguments, expected_parts) in [
        ("a,b\r\n1,2\r\n\r\n3,x\r\n", "--column b", ["line 4", "`x`"]),
        ("a,b\r1,2\r3,x\r", "--column 2", ["line 3", "`x`"]),
        ("a,b\n\"x\ny\",2\nz,#DIV/0!\n", "--column b", ["line 4", "#DIV/0!"]),
        ("a,b\nx,unknown\ny,2\n", "--column 2", ["line 2", "`unknown`"]),
        ("price\nabout 3\n1\n", "", ["line 2", "`about 3`"]),
        ("12x\n1\n", "", ["line 1", "`12x`"]),
        ("1\n2\nx\n3\n", "", ["line 3", "`x`"]),
        ("1 234\n5\n", "", ["line 1", "not a number"]),
        ("a,b\n1,2\n3,1,234\n5,6\n", "--column b", ["line 3", "3 cells"]),
        ("a,b\n1,1,234\n3,1,234\n", "--column 2", ["line 2", "3 cells"]),
        ("a,b,c\n1,2,3\n4,5\n", "--column c", ["line 3", "2 of 3"]),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "--column b", ["line 3", "2 of 3"]),
        ("name,v,w\nAl,1,\nname,v,w\nCy,3,1\nDi,4,1\nE,5,1\n", "--column v", ["line 3", "`v`"]),
        ("a,b\n1,x\n2,\"y\n3,z\n", "--column a", ["line 3", "never closed"]),
        ("a,b\n2,x\n1,\"y", "--column a", ["line 3", "never closed"]),
        ("v,t\n9,A\n5,\"Weird\n3,B\n8,\"C D\"\n1,D\n", "--column v", ["line 3", "never closed"]),
        ("v\tt\n9\tA\n5\t\"Weird\n3\tB\n8\t\"C D\"\n1\tD\n", "--column v", ["line 3", "never closed"]),
        ("t,v,u,w\nA,1,x,2\n\"Weird,3,\"C D\",7\n", "--column v", ["line 3", "never closed"]),
        ("v,\"t\n9,A\n8,\"C\"\n1,D\n", "--column v", ["line 1", "never closed"]),
        ("a,b\nx,1\ny,2\nTotal,3\n", "--column b", ["line 4", "total"]),
        ("name,v\nA,5\nB,3\nTotal,8\nMean,4\n", "--column v", ["line 4", "total"]),
        ("a;b\nx;1,5\ny;2.5\n", "--column b", ["line 3", "decimal comma"]),
        ("2004-02-28\n2004-02-30\n", "", ["line 2", "not a valid date"]),
        ("13/01/2004\n01/13/2004\n", "", ["line 2", "order dmy"]),
        ("13/01/2004\n", "--date-order mdy", ["line 1", "order mdy"]),
        ("01/02/04\n", "", ["line 1", "four-digit year"]),
        ("1500-01-01\n2000-01-01 00:00:00.000000001\n", "", ["line 1", "nanoseconds"]),
        ("a,b\n", "--column b", ["keys.csv", "no rows"]),
        (" \n", "", ["keys.csv", "empty"]),
    ] {
        assert_refused(read_csv(text, arguments), &expected_parts);
    }
    assert_refused(read_bytes("k.csv", b"id,gr\xf6\xdfe\n1,2\n", "--column größe"), &["not UTF-8", "number"]);
}

#[test]
fn ambiguous_input_is_refused_with_the_option_that_resolves_it() {
    for (text, arguments, expected_parts) in [
        ("a;b\nx;7\ny;1.234\n", "--column b", ["line 3", "--decimal"]),
        ("a\tb\n0,5\t1.234\n", "--column b", ["line 2", "--decimal"]),
        ("a,b\nx,\"1,234\"\n", "--column b", ["line 2", "--decimal"]),
        ("1,5\n2,25\n", "", ["line 1", "--decimal comma"]),
        ("1,5\n2\n2,25\n", "--column 1", ["line 1", "--decimal comma"]),
        ("price\n1,5\n2,25\n", "--column 1", ["line 2", "--decimal comma"]),
        ("a,b\n1,2\n", "", ["--column", "1 `a`, 2 `b`"]),
        ("a,b\n1,2\n", "--column c", ["no column `c`", "1 `a`, 2 `b`"]),
        ("0,9.5\n2,1.5\n", "--column 0", ["from 1 to 2", "--header yes"]),
        ("Al,3\nBo,1\n", "--column 3", ["from 1 to 2", "--header yes"]),
        ("5 GB\n3 TB\n", "", ["line 1", "--column"]),
        ("Mar 2004\nJan 2004\n", "", ["line 1", "--column"]),
        ("a,a\n1,2\n", "--column a", ["several", "number"]),
        ("city,2023,2024\nOslo,5,9\n", "--column 2", ["line 1", "--header"]),
        ("0,1,2\n5,50,500\n", "--column 1", ["line 1", "--header"]),
        ("0,1,2\n5,50,500\n3,70,300\n", "--header yes --column 1", ["both", "name=1"]),
        ("Oslo,n/a\nRome,2\n", "--column 2", ["line 1", "--header"]),
        ("id,price\n1,$5\n", "", ["line 1", "--column"]),
        ("id,50\n1,5\n2,9\n", "--column 2", ["line 1", "--header"]),
        ("01/02/2004\n03/04/2004\n", "", ["line 1", "--date-order dmy"]),
    ] {
        assert_refused(read_csv(text, arguments), &expected_parts);
    }
    assert_keys("a;b\nx;1.234\ny;0,5\n", "--column b", &[1234.0, 0.5]);
}
