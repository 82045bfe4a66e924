//! Files as people save them, and the messages for those that are in doubt.

use ndtensor::{ByteString, DType, Tensor};

use crate::{Field, Options, Output, Reader, Result, Writer};

fn field(name: &str, dtype: DType, width: usize) -> Field {
    Field { name: name.into(), dtype, width: Some(width), missing: f64::NAN }
}

fn named() -> Vec<Field> {
    vec![field("net_price", DType::F32, 1), field("town", DType::String, 1)]
}

fn matrix() -> Vec<Field> {
    vec![field("X", DType::F32, 3)]
}

/// Each field's elements, read two rows at a time.
fn read(text: &[u8], fields: Vec<Field>, options: &Options) -> Result<String> {
    let (mut reader, mut batches) = (Reader::new(text, fields, options)?, Vec::new());
    while let Some(batch) = Some(reader.read(2, usize::MAX)?).filter(|batch| batch.rows > 0) {
        batches.push(batch.fields);
    }
    let whole = |at: usize| {
        let all =
            Tensor::concat(&Vec::from_iter(batches.iter().map(|batch| &batch[at])), 0).unwrap();
        match all.as_slice::<f32>() {
            Ok(numbers) => format!("{numbers:?}"),
            Err(_) => all.reshape(&[all.len()]).unwrap().to_string(),
        }
    };
    Ok((0..batches[0].len()).map(whole).collect::<Vec<_>>().join(" "))
}

#[test]
fn named_columns_are_found_however_the_file_was_saved() {
    let clean = "net_price,town\n1234.5,Oban\n,Tromsø\n-2,\"Ayr, East\"\n";
    let utf16 = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    let files = [
        clean,
        "\u{feff}Town,id,Net Price\r\nOban,1,1234.5\r\nTromsø,2,NA\r\n\"Ayr, East\",3,-2",
        "net_price;town\r1.234,5;Oban\rnan;Tromsø\r\u{2212}2;Ayr, East\r",
        "Prices, by town\n\n,\nnet_price,town,\n\"1,234.5\",Oban,\n,,\n,Tromsø,\n-2e0,\"Ayr, East\",\n",
        "sep=|\nnet_price|town\n1 234.5 | Oban\nnet_price|town\n?|Tromsø\n-2| \"Ayr, East\"\n",
        "net_price\ttown\n1234,5\tOban\n\tTromsø\n-2\tAyr, East\n",
    ];
    let expected = r#"[1234.5, NaN, -2.0] ["Oban" "Tromsø" "Ayr, East"]"#;
    for file in files.map(|file| file.as_bytes().to_vec()).into_iter().chain([utf16.collect()]) {
        let rows = read(&file, named(), &Options::default()).unwrap();
        assert_eq!(rows, expected, "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_matrix_takes_numbered_columns_or_those_that_are_left() {
    let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
    let plain = Options::default;
    for (file, options) in [
        ("a,b,c\n1,2,3\n", plain()),
        (",0,1,2\n7,1,2,3\n", plain()),
        ("Report of 2020,,\nx,y,z\n1,2,3\n", plain()),
        ("x[2],id,x[0],x[1]\n3,9,1,2\n", plain()),
        ("id,a,b,c\nx,1,2,3\n", Options { skip: names(&["id"]), ..plain() }),
        ("1,2,3\n", Options { has_header: Some(false), ..plain() }),
        ("10,20,30\n1,2,3\n", Options { has_header: Some(true), ..plain() }),
        (
            "id,a,b,c,y\n9,1,2,3,9\n",
            Options { keep: names(&["id"]), skip: names(&["Y"]), ..plain() },
        ),
        ("c,y,b,a\n3,9,2,1\n", Options { columns: names(&["a", "b", "c"]), ..plain() }),
        ("a;b;c\n1,000;2,000;3,000\n", Options { decimal: Some(b','), ..plain() }),
    ] {
        assert_eq!(read(file.as_bytes(), matrix(), &options).unwrap(), "[1.0, 2.0, 3.0]", "{file}");
    }
}

#[test]
fn what_is_in_doubt_is_named() {
    let count = || vec![field("n", DType::U8, 1)];
    let cases: [(&[u8], _, _); 13] = [
        (b"", named(), "no rows"),
        (b"net_price,city\n1,Oban\n", named(), "no column for 'town'"),
        (b"net_price,Town,TOWN\n1,a,b\n", named(), "columns 2 and 3"),
        (
            b"net_price,town\r\n\r\n1,a\r\nx,b\r\n",
            named(),
            "line 4, column 'net_price': \"x\" is not a",
        ),
        (b"net_price;town\n1.234;a\n", named(), "--decimal"),
        (b"net_price,town\n1,Troms\xf8\n", named(), "not UTF-8"),
        (b"net_price,town\n1,a\n2,\"b\n3,c\n", named(), "line 3 has a \" that is never closed"),
        (b"net_price,town\n1,Ayr, East\n", named(), "line 2 has 3 cell(s)"),
        (b"net_price,town\n1e39,a\n", named(), "out of range for float32"),
        (b"id,a,b,c\n1,2,3,4\n", matrix(), "takes 3 column(s), but there are 4"),
        (b"1,2,3\n4,5,6\n", matrix(), "--header no"),
        (b"n\n256\n", count(), "out of range for uint8"),
        (b"n\n2.5\n", count(), "not a whole number"),
    ];
    for (file, fields, words) in cases {
        let message = read(file, fields, &Options::default()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_row_that_never_ends_is_refused() {
    let endless = std::io::Read::chain(&b"town\n\""[..], std::io::repeat(b'a'));
    let reader = Reader::new(endless, vec![field("town", DType::String, 1)], &Options::default());
    let error = reader.and_then(|mut reader| reader.read(1, usize::MAX)).err().unwrap();
    assert!(error.to_string().contains("line 2 is past the limit"), "{error}");
}

#[test]
fn texts_stay_texts_and_floats_keep_their_digits() {
    let texts = |texts: [&str; 2]| Tensor::vector(texts.map(ByteString::from).to_vec());
    let scores = Tensor::from_vec(&[2, 2], vec![0.1f32, 1e-9, 1.0, f32::NAN]).unwrap();
    let outputs = [
        Output { name: "id".into(), values: texts(["=1+1", "-1"]), keys: None },
        Output { name: "p".into(), values: scores, keys: Some(texts(["a,b", "-c"])) },
    ];
    let mut writer = Writer::new(b',');
    let text = [writer.text(&outputs, 2).unwrap(), writer.text(&outputs, 1).unwrap()].concat();
    let expected = "id,\"p.a,b\",p.-c\n'=1+1,0.1,1e-9\n-1,1.0,NaN\n'=1+1,0.1,1e-9\n";
    assert_eq!(String::from_utf8(text).unwrap(), expected);
}
