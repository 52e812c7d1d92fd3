//! The entry points of `dev.ferro.bridge.Native`. No panic and no pending exception gets past them.

mod execution;
mod host;

use std::panic::{AssertUnwindSafe, catch_unwind};

use ferro_memory::Cache;
use ferro_plan::Plan;
use ferro_vector::{Error, Result};
use jni::JNIEnv;
use jni::objects::{GlobalRef, JByteArray, JObject, JThrowable};
use jni::sys::{jboolean, jbyteArray, jint, jlong, jlongArray};

use execution::Execution;
use host::checked;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Plans by the number that the driver gave them, weighed by their serialised size.
static PLANS: Cache<i64, Plan> = Cache::new(1 << 20);

/// Runs `body`, and turns its error or panic into a Java exception.
fn guard<T>(env: &mut JNIEnv, body: impl FnOnce(&mut JNIEnv) -> Result<T>) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(|| body(env))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref().copied()).unwrap_or("no message");
        Err(Error::invalid(format!("Ferro's engine panicked: {text}")))
    });
    // Throwing fails only by leaving another exception pending, which serves as well.
    let _ = match result {
        Ok(value) => return Some(value),
        Err(Error::Host(thrown)) => match thrown.downcast_ref::<GlobalRef>() {
            Some(thrown) => env.throw(<&JThrowable>::from(thrown.as_obj())),
            None => env.throw("the exception was lost"),
        },
        Err(Error::Spark(name)) => env.throw_new("dev/ferro/bridge/NamedError", name),
        Err(Error::Invalid(message)) => env.throw_new("dev/ferro/bridge/FerroException", &*message),
    };
    None
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_ferro_bridge_Native_open(
    mut env: JNIEnv,
    _: JObject,
    plan_id: jlong,
    plan: JByteArray,
    host: JObject,
) -> jlong {
    let open = |env: &mut JNIEnv| {
        let plan = PLANS.get(plan_id, || {
            let bytes = checked(env, |env| env.convert_byte_array(&plan))?;
            Ok((Plan::decode(&bytes)?, bytes.len()))
        })?;
        let host = checked(env, |env| env.new_global_ref(&host))?;
        Ok(Box::into_raw(Box::new(Execution::new(plan, host))) as jlong)
    };
    guard(&mut env, open).unwrap_or_default()
}

/// # Safety
/// `handle` came from `open` and has not been closed, and no other call on it is in progress.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_ferro_bridge_Native_next(
    mut env: JNIEnv,
    _: JObject,
    handle: jlong,
) -> jbyteArray {
    // SAFETY: by the contract above.
    let execution = unsafe { &*(handle as *const Execution) };
    let next = |env: &mut JNIEnv| match execution.next(env)? {
        Some(bytes) => checked(env, |env| Ok(env.byte_array_from_slice(&bytes)?.into_raw())),
        None => Ok(std::ptr::null_mut()),
    };
    guard(&mut env, next).unwrap_or_default()
}

/// # Safety
/// As for `next`.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_ferro_bridge_Native_partition(
    _: JNIEnv,
    _: JObject,
    handle: jlong,
) -> jint {
    // SAFETY: by the contract above.
    unsafe { &*(handle as *const Execution) }.partition.get() as jint
}

/// # Safety
/// As for `next`, except that it may be called from within one of that call's callbacks.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_ferro_bridge_Native_reclaim(
    mut env: JNIEnv,
    _: JObject,
    handle: jlong,
) -> jboolean {
    // SAFETY: by the contract above.
    let execution = unsafe { &*(handle as *const Execution) };
    guard(&mut env, |env| Ok(execution.reclaim(env).into())).unwrap_or_default()
}

/// # Safety
/// As for `next`, and the handle is not used again.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_ferro_bridge_Native_close(
    mut env: JNIEnv,
    _: JObject,
    handle: jlong,
) -> jlongArray {
    // SAFETY: by the contract above.
    let execution = unsafe { Box::from_raw(handle as *mut Execution) };
    let close = |env: &mut JNIEnv| {
        let metrics = execution.close(env);
        checked(env, |env| {
            let array = env.new_long_array(metrics.len() as i32)?;
            env.set_long_array_region(&array, 0, &metrics)?;
            Ok(array.into_raw())
        })
    };
    guard(&mut env, close).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_ferro_bridge_Native_trim(_: JNIEnv, _: JObject) {
    unsafe extern "C" {
        safe fn mi_collect(force: bool);
    }
    mi_collect(true);
}
