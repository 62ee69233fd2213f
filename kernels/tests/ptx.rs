//! The committed modules suit any card from Turing on, and every supported driver.

#[test]
fn every_module_is_portable_ptx_with_launch_bounds() {
    let modules: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/ptx"))
        .unwrap()
        .collect();
    assert!(!modules.is_empty());
    for module in modules {
        let path = module.unwrap().path();
        let ptx =
            miniz_oxide::inflate::decompress_to_vec_zlib(&std::fs::read(&path).unwrap()).unwrap();
        let ptx = String::from_utf8(ptx).unwrap();
        assert!(ptx.starts_with(".version 6.3\n.target sm_75\n"), "{path:?}");
        assert!(
            !ptx.contains(".extern .func"),
            "{path:?} calls a function that it lacks"
        );
        let entries = ptx.matches(".entry ").count();
        assert!(
            entries > 0 && ptx.matches(".maxntid ").count() == entries,
            "{path:?}"
        );
    }
}
