use shardwright_interpreter::Tensor;
use shardwright_interpreter::files::{Archive, FileError, read_npy, write_safetensors};
use shardwright_ir::Scalar;

use crate::show;

fn npy(dtype: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}, }}   \n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn read(file: &[u8], wanted: Scalar) -> String {
    read_npy(file, wanted).map_or_else(|error| error.to_string(), |tensor| show(&tensor))
}

#[test]
fn npy_has_both_orders_of_bytes_and_of_dimensions() {
    let six = [1, 2, 3, 4, 5, 6];
    assert_eq!(read(&npy("|i1", "False", "(2, 3)", &six), Scalar::Int(8)), "2x3: 1 2 3 4 5 6");
    assert_eq!(read(&npy("|i1", "True", "(2, 3)", &six), Scalar::Int(8)), "2x3: 1 3 5 2 4 6");
    assert_eq!(read(&npy("<i2", "False", "(1,)", &[1, 2]), Scalar::Int(16)), "1: 513");
    assert_eq!(read(&npy(">i2", "False", "()", &[1, 2]), Scalar::Int(16)), "258");
}

#[test]
fn elements_are_converted_only_within_their_class() {
    let float = npy("<f8", "False", "()", &1.002f64.to_le_bytes());
    assert_eq!(read(&float, Scalar::Bf16), "1.0");
    assert_eq!(read(&float, Scalar::Int(64)), "it holds floats, not integers");
    let int = |value: i64| npy("<i8", "False", "()", &value.to_le_bytes());
    assert_eq!(read(&int(-128), Scalar::Int(8)), "-128");
    assert_eq!(read(&int(255), Scalar::Int(8)), "-1");
    assert_eq!(read(&int(256), Scalar::Int(8)), "256 does not fit the element type, of 8 bits");
    assert_eq!(read(&int(-1), Scalar::Unsigned(8)), "-1 does not fit the element type, of 8 bits");
}

#[test]
fn a_damaged_file_is_refused() {
    let file = npy("<i2", "False", "(2,)", &[1, 0, 2, 0]);
    assert!((0..file.len()).all(|length| read_npy(&file[..length], Scalar::Int(16)).is_err()));
    let huge = npy("<i2", "True", "(9999999999, 9999999999, 9999999999)", &[0, 0]);
    assert_eq!(read_npy(&huge, Scalar::Int(16)), Err(FileError::Size));
    assert_eq!(
        read(&npy("<c8", "False", "()", &[0; 8]), Scalar::F32),
        "elements of type '<c8' cannot be read"
    );
    assert!(Archive::read(&file).is_err());
}

#[test]
fn safetensors_round_trip() {
    for scalar in [Scalar::Int(1), Scalar::Index, Scalar::Unsigned(16), Scalar::Bf16, Scalar::F64] {
        let tensor =
            Tensor::from_bits(scalar, &[3, 1], [1, 0, 1].map(|value| scalar.bits_of(value)))
                .unwrap();
        let file = write_safetensors([("a \"b\"", &tensor)].into_iter()).unwrap();
        let archive = Archive::read(&file).unwrap();
        assert_eq!(archive.tensor("a \"b\"", scalar), Ok(Some(tensor)));
        assert_eq!(archive.tensor("c", scalar), Ok(None));
    }
}
