use std::cell::Cell;
use std::sync::Arc;

use ferro_io::MAX_BATCH_BYTES;
use ferro_memory::{FileSplit, Host, InputId, SpillId};
use ferro_plan::proto::Splits;
use ferro_vector::{ArrayBuilder, Batch, DataType, Error, Result, Vector, rows};
use jni::JNIEnv;
use jni::errors::Result as JniResult;
use jni::objects::{GlobalRef, JByteArray, JObject, JObjectArray, JValue};
use prost::Message;

/// Runs JNI calls, and takes over any exception that they leave pending.
pub fn checked<T>(env: &mut JNIEnv, calls: impl FnOnce(&mut JNIEnv) -> JniResult<T>) -> Result<T> {
    calls(env).map_err(|error| {
        let thrown = env.exception_occurred().ok().filter(|thrown| !thrown.is_null());
        let _ = env.exception_clear();
        match thrown.and_then(|thrown| env.new_global_ref(thrown).ok()) {
            Some(thrown) => Error::Host(Arc::new(thrown)),
            None => Error::invalid(error),
        }
    })
}

/// A `dev.ferro.bridge.Host`.
pub struct JvmHost {
    object: GlobalRef,
    env: Cell<*mut jni::sys::JNIEnv>,
}

impl JvmHost {
    pub fn new(object: GlobalRef) -> Self {
        Self { object, env: Cell::new(std::ptr::null_mut()) }
    }

    /// Every entry from the JVM calls this first, since Spark may pull from more than one thread.
    pub fn enter(&self, env: &JNIEnv) {
        self.env.set(env.get_raw());
    }

    /// Runs JNI calls in a frame of their own, which frees their local references.
    fn with<T>(&self, calls: impl FnOnce(&mut JNIEnv, &JObject) -> JniResult<T>) -> Result<T> {
        // SAFETY: the engine runs only within an entry from the JVM, whose environment this is.
        let mut env = unsafe { JNIEnv::from_raw(self.env.get()) }.map_err(Error::invalid)?;
        let framed = env
            .with_local_frame(8, |env| JniResult::Ok(checked(env, |env| calls(env, &self.object))));
        checked(&mut env, |_| framed)?
    }

    fn call_for_id(&self, method: &str, signature: &str, arguments: &[JValue]) -> Result<u32> {
        self.with(|env, host| Ok(env.call_method(host, method, signature, arguments)?.i()? as u32))
    }

    fn call_for_bytes(&self, method: &str, id: u32) -> Result<Option<Vec<u8>>> {
        self.with(|env, host| {
            let array = env.call_method(host, method, "(I)[B", &[int(id)])?.l()?;
            (!array.is_null()).then(|| env.convert_byte_array(JByteArray::from(array))).transpose()
        })
    }

    /// Evaluates a batch that is small enough to copy.
    fn evaluate_part(&self, expression: u32, part: &Batch, result: DataType) -> Result<Vector> {
        self.with(|env, host| {
            let rows = env.byte_array_from_slice(&rows::encode(part))?;
            let results = env
                .call_method(host, "evaluate", "(I[B)[B", &[int(expression), (&rows).into()])?
                .l()?;
            let results = env.convert_byte_array(JByteArray::from(results))?;
            let thrown: JObjectArray =
                env.call_method(host, "takeFailures", "()[Ljava/lang/Throwable;", &[])?.l()?.into();
            let mut failures = Vec::new();
            for row in 0..env.get_array_length(&thrown)? {
                let failure = env.get_object_array_element(&thrown, row)?;
                if !failure.is_null() {
                    failures
                        .push((row as usize, Error::Host(Arc::new(env.new_global_ref(&failure)?))));
                    env.delete_local_ref(failure)?;
                }
            }
            Ok(rows::decode(&results, &[result]).columns.remove(0).with_failures(failures))
        })
    }
}

fn int<'a>(value: u32) -> JValue<'a, 'a> {
    JValue::Int(value as i32)
}

impl Host for JvmHost {
    fn read(&self, input: InputId) -> Result<Option<Vec<u8>>> {
        self.call_for_bytes("read", input)
    }

    fn evaluate(&self, expression: u32, arguments: &Batch, result: DataType) -> Result<Vector> {
        let (mut values, mut failures) = (ArrayBuilder::new(result), Vec::new());
        let parts = arguments.clone().chunks(ferro_io::frame::MAX_ROWS);
        for part in parts.flat_map(|part| part.bounded(MAX_BATCH_BYTES)) {
            let part = self.evaluate_part(expression, &part, result)?;
            failures.extend(part.failures().iter().map(|(row, e)| (values.len() + row, e.clone())));
            values.append(part.array());
        }
        Ok(Vector::from(values.finish()).with_failures(failures))
    }

    fn splits(&self, scan: InputId) -> Result<Vec<FileSplit>> {
        let bytes = self.call_for_bytes("splits", scan)?.unwrap_or_default();
        let splits = Splits::decode(&bytes[..]).map_err(Error::invalid)?.splits.into_iter();
        let splits = splits.map(|split| FileSplit {
            path: split.path,
            local: split.local,
            by_spark: split.by_spark,
            start: split.start,
            length: split.length,
            file_size: split.file_size,
            modification_time: split.modification_time,
            constants: split.constants,
        });
        Ok(splits.collect())
    }

    fn read_file(&self, scan: InputId, split: usize, offset: u64, len: usize) -> Result<Vec<u8>> {
        i32::try_from(len).map_err(Error::invalid)?;
        let mut bytes = vec![0; len];
        self.with(|env, host| {
            // SAFETY: the bytes outlive the call, and the host keeps no reference to the buffer.
            let buffer = unsafe { env.new_direct_byte_buffer(bytes.as_mut_ptr(), len) }?;
            let arguments =
                [int(scan), int(split as u32), JValue::Long(offset as i64), (&buffer).into()];
            env.call_method(host, "readFile", "(IIJLjava/nio/ByteBuffer;)V", &arguments)?.v()
        })?;
        Ok(bytes)
    }

    fn read_split(&self, scan: InputId, split: usize) -> Result<InputId> {
        self.call_for_id("readSplit", "(II)I", &[int(scan), int(split as u32)])
    }

    fn run_operator(&self, operator: u32, rows: InputId) -> Result<InputId> {
        self.call_for_id("runOperator", "(II)I", &[int(operator), int(rows)])
    }

    fn reserve(&self, bytes: usize, shared: usize) -> Result<bool> {
        self.with(|env, host| {
            let arguments = [bytes, shared].map(|bytes| JValue::Long(bytes as i64));
            env.call_method(host, "reserve", "(JJ)Z", &arguments)?.z()
        })
    }

    /// Called while dropping, where an error has nowhere to go. The host cleans up when it closes.
    fn release(&self, bytes: usize) {
        let _ = self.with(|env, host| {
            env.call_method(host, "release", "(J)V", &[JValue::Long(bytes as i64)])?.v()
        });
    }

    fn create_spill(&self) -> Result<SpillId> {
        self.call_for_id("createSpill", "()I", &[])
    }

    fn write_spill(&self, spill: SpillId, chunk: &[u8]) -> Result<()> {
        self.with(|env, host| {
            let chunk = env.byte_array_from_slice(chunk)?;
            env.call_method(host, "writeSpill", "(I[B)V", &[int(spill), (&chunk).into()])?.v()
        })
    }

    fn read_spill(&self, spill: SpillId) -> Result<InputId> {
        self.call_for_id("readSpill", "(I)I", &[int(spill)])
    }

    /// As for `release`.
    fn delete_spill(&self, spill: SpillId) {
        let _ =
            self.with(|env, host| env.call_method(host, "deleteSpill", "(I)V", &[int(spill)])?.v());
    }

    fn check_cancelled(&self) -> Result<()> {
        self.with(|env, host| env.call_method(host, "checkCancelled", "()V", &[])?.v())
    }
}
