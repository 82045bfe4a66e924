//! Files that `torch.save` wrote, from `xtask/scripts/make_network_cases.py`.

use std::io::Cursor;

use ndtensor::{DType, Tensor, torch};

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(xtask_cases::folder().unwrap().join("networks").join(name)).unwrap()
}

fn with_pickle(pickle: &[u8]) -> String {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("m/data.pkl", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut zip, pickle).unwrap();
    format!("{:?}", torch::read(zip.finish().unwrap()).map_err(|error| error.to_string()))
}

#[test]
fn views_and_dtypes_have_their_values() {
    let views: [(&str, Tensor); 6] = [
        ("turned", [[0f32, 4.0, 8.0], [1.0, 5.0, 9.0], [2.0, 6.0, 10.0], [3.0, 7.0, 11.0]].into()),
        ("part", [[4f32, 6.0], [8.0, 10.0]].into()),
        ("wide", [[0f32, 1.0], [0.0, 1.0]].into()),
        ("scalar", 9f32.into()),
        ("empty", Tensor::zeros(DType::F32, &[0, 4]).unwrap()),
        ("parameter", [0f32, 1.0, 2.0, 3.0].into()),
    ];
    let mut expected = Vec::from(views.map(|(name, tensor)| (format!("views.{name}"), tensor)));
    let dtypes = [DType::F64, DType::F16, DType::BF16, DType::I64, DType::U8, DType::Bool];
    expected.extend(
        (0..)
            .zip(dtypes)
            .map(|(at, dtype)| (format!("dtypes.{at}"), Tensor::from([0, 1]).cast(dtype).unwrap())),
    );
    for name in ["tensors.pt", "tensors-protocol-4.pt"] {
        assert_eq!(torch::read(Cursor::new(bytes(name))).unwrap(), expected);
    }
}

#[test]
fn anything_but_tensors_is_refused_by_name() {
    let refusal = |name| torch::read(Cursor::new(bytes(name))).unwrap_err().to_string();
    assert!(refusal("module.pt").contains("torch.nn.modules.linear.Linear"));
    assert!(refusal("legacy.pt").contains("PyTorch 1.5"));
    assert!(with_pickle(b"\x80\x02cbuiltins\nprint\n)R.").contains("builtins.print"));
    // A dict that holds itself.
    assert!(with_pickle(b"\x80\x02}q\x00K\x01h\x00s.").contains("expand"));
}

#[test]
fn no_damage_to_a_pickle_causes_a_panic() {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes("tensors.pt"))).unwrap();
    let pickle =
        std::io::Read::bytes(std::io::BufReader::new(zip.by_name("tensors/data.pkl").unwrap()));
    let (pickle, mut refused) = (pickle.collect::<Result<Vec<u8>, _>>().unwrap(), 0);
    for (at, change) in (0..pickle.len()).flat_map(|at| [(at, 1), (at, 0x7f)]) {
        let (mut damaged, mut file) =
            (pickle.clone(), zip::ZipWriter::new(Cursor::new(Vec::new())));
        damaged[at] ^= change;
        let stored = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        file.start_file("tensors/data.pkl", stored).unwrap();
        std::io::Write::write_all(&mut file, &damaged).unwrap();
        (1..zip.len()).for_each(|index| file.raw_copy_file(zip.by_index(index).unwrap()).unwrap());
        refused += usize::from(torch::read(file.finish().unwrap()).is_err());
    }
    assert!((pickle.len()..2 * pickle.len()).contains(&refused));
}
