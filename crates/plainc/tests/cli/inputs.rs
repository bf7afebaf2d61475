//! Input files as people have them.

use pretty_assertions::assert_eq;

use crate::{ADD, Sandbox};

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn the_way_a_file_was_saved_does_not_change_the_c() {
    let sandbox = Sandbox::new();
    let expected = sandbox.succeeds("plainc emit add.mlir");
    assert!(expected.contains("int32_t add(int32_t a, int32_t b)"), "{expected}");
    let windows = format!("\u{FEFF}// größe 加\n{ADD}").replace('\n', "\r\n");
    let variants = [
        ADD.replace('\n', "\r\n").into_bytes(),
        ADD.replace(' ', "\t").into_bytes(),
        ADD.trim_end().into(),
        [b"// gr\xF6\xDFe \"\n", ADD.as_bytes()].concat(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into_bytes(),
    ];
    for bytes in variants {
        sandbox.write("mein modül.mlir", bytes);
        assert_eq!(sandbox.succeeds("plainc emit 'mein modül.mlir'"), expected);
        assert_eq!(sandbox.succeeds("plainc emit - < 'mein modül.mlir'"), expected);
    }
}

#[test]
fn what_is_not_text_is_named() {
    let sandbox = Sandbox::new();
    let cases: [(&[u8], &str); 12] = [
        (b"", "is empty"),
        (b"\xEF\xBB\xBF\r\n", "is empty"),
        (b"ML\xEFR\x0DMLIR22\0", "damaged or cut short"),
        (b"\x1C\0\0\0TFL3", "tosa-converter-for-tflite model.tflite"),
        (b"\x08\x08\x12\x07pytorch", "iree-import-onnx"),
        (b"PK\x03\x04\0\0model/data.pkl", "torch.onnx.export"),
        (b"PK\x03\x04-\0", ".vmfb"),
        (b"\xF0\x02\0\0\x08\0\0\0IREE", ".vmfb"),
        (b"\x93NUMPY\x01\0", "--input=@FILE"),
        (b"/\0/\0\n\0", "UTF-16 with no byte-order mark"),
        (b"// gr\xF6\xDFe\n  gr\xF6\xDFe\n", "input:2:5"),
        (b"\xFF\xFE/\0/\0\x00\xD8\n\0", "not UTF-16LE text"),
    ];
    for (bytes, message) in cases {
        sandbox.write("input", bytes);
        sandbox.fails("plainc check input", 1, message);
    }
    sandbox.fails("plainc check .", 1, "is a directory");
    sandbox.fails("plainc check absent.mlir", 1, "cannot read absent.mlir");
}

#[test]
fn wrong_usage_exits_with_2() {
    let sandbox = Sandbox::new();
    for (script, message) in [
        ("plainc", "Usage"),
        ("plainc emit", "<FILE>"),
        ("plainc emit add.mlir --lang cobol", "c++"),
        ("plainc emit add.mlir --cl-std CL2.0", "--lang opencl"),
        ("plainc emit add.mlir --prefix 'a;b'", "C identifier"),
        ("plainc run add.mlir", "--function"),
        ("plainc run add.mlir --all --repeat=2", "--repeat"),
        ("plainc run add.mlir --function=add --repeat=0", "--repeat"),
        ("plainc run add.mlir --function=add --output=x.npy", "@FILE.npy"),
        ("plainc run add.mlir --all --abi iree", "standalone"),
    ] {
        sandbox.fails(script, 2, message);
    }
}

#[test]
fn completions_come_from_the_arguments() {
    let script = Sandbox::new().succeeds("plainc completions bash");
    assert!(script.contains("--no-malloc") && script.contains("demangle"));
}
