fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../substrait-protos");
    let descriptors = protox::compile(["ferro/extensions.proto"], ["../../substrait-protos"])?;
    Ok(prost_build::compile_fds(descriptors)?)
}
