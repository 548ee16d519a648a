"""Waits are known in every profiler's spelling, and a program's own functions are not."""

import random

import pytest

from reportgen.model.operations import Op, classify
from reportgen.model.symbols import module_label

LIB = "/usr/lib/python3.12/"
LIBC = "/usr/lib/libc.so.6"


def class_of(entry):
    name, path = (entry, "") if isinstance(entry, str) else entry
    return classify(name, module_label(path), path)


WAITS = [
    "__GI___clock_nanosleep",
    "pthread_cond_timedwait@@GLIBC_2.3.2",
    "__futex_abstimed_wait_common64",
    "do_futex_wait.constprop.0",
    "__select",
    "__x64_sys_poll_[k]",
    "libc.so.6`select+0x5a",
    "libc-2.31.so`accept",
    ("wait", LIBC),
    ("do_nanosleep", "[kernel.kallsyms]"),
    "libsystem_kernel.dylib`__psynch_cvwait",
    "libsystem_kernel.dylib`select$DARWIN_EXTSN",
    "mach_msg2_trap  (in libsystem_kernel.dylib) + 8",
    "ntdll.dll!NtWaitForSingleObject",
    "ntdll!ZwRemoveIoCompletionEx+0x14",
    "KERNELBASE.dll!Sleep",
    "std::__1::condition_variable::wait(std::__1::unique_lock<std::__1::mutex>&)",
    "void std::this_thread::sleep_for<long, std::ratio<1l, 1000l> >(std::chrono::duration<long>)",
    "std::sys::pal::unix::futex::futex_wait",
    "std::thread::JoinHandle<T>::join",
    "tokio::runtime::park::Inner::park",
    ("runtime.gopark", "/usr/local/go/src/runtime/proc.go"),
    "runtime.futex.abi0",
    "sync.(*WaitGroup).Wait",
    "internal/poll.runtime_pollWait",
    "java/lang/Object.wait_[j]",
    "java.lang.Thread.sleep(long)",
    "java/lang/Thread.sleep(J)V",
    "Ljava/lang/Object;::wait",
    "Lsun/misc/Unsafe:::park",
    "void jdk.internal.misc.Unsafe.park(boolean, long)",
    "Unsafe.park",
    "Java_sun_nio_ch_EPoll_wait",
    "sun/nio/ch/WindowsSelectorImpl$SubSelector.poll0",
    "libjvm.so`Parker::park(bool, long)",
    "System.Private.CoreLib!System.Threading.Monitor.Wait(class System.Object,int32)",
    "System.Private.CoreLib.il!System.Threading.LowLevelLifoSemaphore.WaitForSignal(int32)",
    "System.Private.CoreLib!System.Threading.PortableThreadPool+IOCompletionPoller.Poll()",
    "void [System.Private.CoreLib] System.Threading.Thread::Sleep(int32)[OptimizedTier1]",
    "BLOCKED_TIME",
    "node`uv_cond_wait",
    "node::TaskQueue<v8::Task>::BlockingPop()",
    "<built-in method _overlapped.GetQueuedCompletionStatus>",
    "<built-in method _winapi.WaitForSingleObject>",
    "<method 'control' of 'select.kqueue' objects>",
    "<method 'get' of '_queue.SimpleQueue' objects>",
    "<built-in function sleep>",
    "$time sleep",
    ("epoll.poll", "<built-in>"),
    ("[await]", "app.py"),
    ("Condition.wait", "threading.py"),
    ("_worker", LIB + "concurrent/futures/thread.py"),
    ("_poll", "C:\\Python312\\Lib\\asyncio\\windows_events.py"),
    (f"EpollSelector.select ({LIB}selectors.py:451)", LIB + "selectors.py"),
    ("threading.py(320): wait", "threading.py"),
    f"py::Condition.wait:{LIB}threading.py",
    ("sleep [c function]", "(unknown)"),
    "Thread#join [c function]",
    "#<Class:0x7f52777bfa18>#select [c function]",
    ("Thread::Queue#pop", "<internal:thread_sync>"),
    ("Kernel#sleep", "job.rb"),
    "php::stream_select",
    "php::sleep",
    "php::Redis->blPop",
]
LOCKS = [
    "___pthread_mutex_lock",
    "libsystem_kernel.dylib`__psynch_mutexwait",
    "ntdll.dll!RtlEnterCriticalSection",
    "sync.(*Mutex).Lock",
    "java/util/concurrent/locks/ReentrantLock.lock",
    "System.Private.CoreLib!System.Threading.Monitor.Enter_Slowpath(class System.Object)",
    "<method 'acquire' of '_thread.lock' objects>",
    "<built-in method acquire of _thread.lock object at 0x7f3a>",
]
OWN = [
    *("wait", "select", "park", "accept", "schedule", "Sleep", "sleep_stage", "wait_list"),
    *(("select", "/opt/db"), ("poll", "/opt/app"), ("sleep", "/opt/app"), "app.exe!poll"),
    *("main.wait", "main.(*Car).Park", "shop/Garage.park", "Queue::pop()", "db::select(int)"),
    *("Shop!Shop.Order.Wait()", "<core::future::Map<F> as core::future::Future>::poll"),
    *("runtime.selectgo", "<method 'join' of 'str' objects>", "<built-in function select_rows>"),
    *(("sleep", "app.py"), ("usleep", "app.js"), ("read", "index.php"), ("sleep", "job.rb")),
    *(("wait", "/srv/shop/connection.py"), ("select", "/srv/shop/selectors.py")),
    *(("start", "threading.py"), ("msg_receive", "/opt/app"), "php::array_pop"),
    *("Array#select [c function]", "pop [c function]", "join [c function]"),
]


@pytest.mark.parametrize(("entries", "op"), [(WAITS, Op.WAIT), (LOCKS, Op.LOCK), (OWN, Op.COMPUTE)])
def test_classes(entries, op):
    assert {entry: class_of(entry) for entry in entries if class_of(entry) != op} == {}


def test_a_library_prefix_hides_no_other_class():
    names = "libc.so.6`write", "libsystem_malloc.dylib`free", "libmpi.so.40`PMPI_Barrier"
    assert list(map(classify, names)) == [Op.IO, Op.MEMORY, Op.MPI_SYNC]


def test_any_text_has_a_class():
    chance = random.Random(1)
    pieces = [*"<>()[]`!.:;#$@+_ /\\", "wait", "sleep", "std", " [c function]", ".py", "py::"]
    for _ in range(3000):
        name, path = ("".join(chance.choices(pieces, k=chance.randrange(9))) for _ in range(2))
        assert classify(name, path, path) in Op
