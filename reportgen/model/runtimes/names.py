"""The waits, idle workers and pseudo-frames of operating systems and language runtimes.

This is data only. Names are separated by white space, and `{a,b}` stands for both. They are given
as `spellings.py` reduces them: with dots between the parts, and without library, signature or
leading underscores.
"""

from enum import Enum, auto


class RuntimeRole(Enum):
    # These three call none of the program's code: whatever runs below them is part of the wait.
    WAIT = auto()
    LOCK = auto()
    # A pool's worker, or a runtime's own thread, that waits for something to do.
    IDLE_WORKER = auto()
    # The same for self time alone, where callbacks or tasks may run below.
    SELF_WAIT = auto()
    SELF_LOCK = auto()
    SELF_IDLE_WORKER = auto()
    # Time that the profiler measured although no core worked for the program.
    IDLE = auto()
    # I/O on the CPU, but on the wall clock a wait for the sender.
    RECEIVE = auto()
    # The kernel's scheduler. On the CPU it is overhead, but it ends each off-CPU stack.
    SCHEDULER = auto()
    # The step into the kernel, which does whatever its caller does.
    SYSTEM_CALL = auto()
    # Work that has nothing to do with what it interrupts.
    INTERRUPT = auto()
    GARBAGE_COLLECTION = auto()


NamesByRole = dict[RuntimeRole, str]

# Libraries in which a plain word such as `select` is the system's. Tracers give categories instead.
SYSTEM_LIBRARY = (
    r"(?:lib(?:c|pthread|rt)|ld-musl)(?:[-.].*)?|libsystem(?:[_.].*)?|\[(?:guest\.)?kernel\b.*"
    r"|vmlinux.*|(?:ntdll|kernel32|kernelbase|ws2_32|mswsock|user32|win32u|ntoskrnl)(?:\.\w+)?"
    r"|(?:mach_)?kernel(?:\.release.*)?|.*\.ko(?:\.\w+)?|os runtime|posix|pthread|syscalls?"
    r"|built-in|<built-in>|php:internal|<internal>"
)
# Words that programs use too. They count in a system library, or with leading underscores.
PLAIN_WORDS: NamesByRole = {
    RuntimeRole.WAIT: "{,p}select wait pause accept futex flock lockf Sleep",
    RuntimeRole.SCHEDULER: "schedule",
}
# These, and the names of the scheduler and of PHP, also count where a function has no file.
LIKELY_WORDS: NamesByRole = {RuntimeRole.SELF_WAIT: "sleep poll"}
# A thread also waits for its next task in these, if they take long.
MAY_BLOCK = "read recv recvfrom recvmsg recvmmsg fgets getc getdelim [Unknown]"

POSIX: NamesByRole = {
    RuntimeRole.WAIT: """
        usleep {,clock_}nanosleep{,64,_time64} thrd_{sleep,join,yield} {sched,pthread}_yield
        ppoll{,64} {,p}poll_chk pselect{6,64} select64 epoll_{wait,pwait,pwait2} accept4
        kevent{,64,_qos,_id} port_getn io_{,p}getevents aio_suspend{,64}
        io_uring_{wait_cqe,wait_cqes,wait_cqe_timeout,get_cqe,cqring_wait}
        wait{pid,id,3,4} sig{wait,timedwait,waitinfo,suspend} msgrcv mq_{,timed}receive
        sem{,timed}op sem_{,try,timed,clock}wait sem_wait_slow{,64} cnd_{,timed}wait
        pthread_cond_{,timed,clock}wait{,64,_common} pthread_barrier_wait
        pthread_{join,timedjoin_np,timedjoin_ex,clockjoin_np,clockjoin_ex}
        futex_{wait,wait_simple,wait_cancelable,reltimed_wait,reltimed_wait_cancelable}
        futex_abstimed_wait{,64,_cancelable,_cancelable64,_common,_common64} do_futex_wait umtx_op
    """,
    RuntimeRole.LOCK: """
        pthread_{mutex,spin}_{,try,un,timed,clock}lock{,_full,_usercnt} pthread_mutex_cond_lock
        pthread_rwlock_{,try,timed,clock}{rd,wr}lock{,_full,_full64} pthread_rwlock_{,rd,wr}unlock
        lll_{,timed,clock}lock_wait{,_private} mtx_{,timed}lock
    """,
    RuntimeRole.RECEIVE: "recv{,from,msg,mmsg}",
    RuntimeRole.SYSTEM_CALL: (
        "{,internal_}syscall_cancel syscall_cancel_arch{,_end} kernel_vsyscall"
    ),
}

LINUX_SCHEDULER: NamesByRole = {
    RuntimeRole.SCHEDULER: "finish_task_switch {,io_}schedule_timeout io_schedule",
    RuntimeRole.WAIT: """
        futex_wait_{queue,queue_me,setup,requeue_pi,multiple} {do,hrtimer}_nanosleep
        ep_poll do_{epoll_wait,sys_poll,sigtimedwait} core_sys_select kernel_wait4 inet_csk_accept
    """,
}
LINUX_KERNEL: NamesByRole = {
    RuntimeRole.IDLE: """
        do_idle cpu_{idle,idle_loop,idle_poll,do_idle} {,pv_}native_safe_halt
        cpuidle_{enter,enter_state,idle_call,select,reflect} call_cpuidle
        {intel,default,poll,mwait,arch_cpu,amd_e400,io,psw}_idle default_idle_call
        intel_idle_{irq,ibrs,xstate} mwait_idle_with_hints xen_safe_halt snooze_loop
        acpi_{idle_enter,idle_enter_bm,idle_do_entry,safe_halt,processor_ffh_cstate_enter}
    """,
    RuntimeRole.INTERRUPT: """
        {,asm_}common_interrupt {,smp_}apic_timer_interrupt {,smp_}call_function_single_interrupt
        {,asm_}sysvec_{apic_timer_interrupt,call_function,call_function_single,irq_work}
        {,asm_}sysvec_{reschedule_ipi,hyperv_callback,hyperv_stimer0,xen_hvm_callback}
        do_IRQ ret_from_intr xen_hvm_callback_vector xen_evtchn_do_upcall
        el1_{irq,interrupt} el1h_64_irq{,_handler} gic_handle_irq irq_svc
        irq_exit{,_rcu} do_softirq handle_softirqs softirqentry_text_start net_rx_action
        flush_smp_call_function_{queue,from_idle}
    """,
}

MACOS: NamesByRole = {
    RuntimeRole.WAIT: """
        psynch_cvwait pthread_cond_timedwait_relative_np semwait_signal{,_nocancel} ulock_wait{,2}
        semaphore_{,timed}wait{,_signal}_trap mach_msg{,2,_overwrite}_trap mach_wait_until
        swtch_pri {,syscall_}thread_switch CFRunLoopServiceMachPort dispatch_{semaphore,group}_wait
        {select,poll,wait4,sigsuspend,accept}_nocancel
    """,
    RuntimeRole.LOCK: "psynch_{mutexwait,rw_rdlock,rw_wrlock} os_unfair_lock_lock_slow",
    RuntimeRole.IDLE_WORKER: "workq_kernreturn",
    RuntimeRole.IDLE: "machine_idle",
}

WINDOWS: NamesByRole = {
    RuntimeRole.WAIT: """
        {,Nt,Zw,Ke}WaitFor{SingleObject,MultipleObjects} WaitFor{SingleObject,MultipleObjects}Ex
        {Nt,Zw}{DelayExecution,YieldExecution,WaitForAlertByThreadId,WaitForKeyedEvent}
        {Nt,Zw}{RemoveIoCompletion,RemoveIoCompletionEx,SignalAndWaitForSingleObject}
        {Nt,Zw}User{GetMessage,WaitMessage,MsgWaitForMultipleObjectsEx}
        SleepEx SwitchToThread RtlDelayExecution {,Rtl}SleepConditionVariable{CS,SRW}
        {,Rtl}WaitOnAddress GetQueuedCompletionStatus{,Ex} MsgWaitForMultipleObjects{,Ex}
        WSA{Poll,WaitForMultipleEvents}
    """,
    RuntimeRole.LOCK: """
        {,Rtl}{EnterCriticalSection,AcquireSRWLockExclusive,AcquireSRWLockShared}
        Rtlp{WaitOnCriticalSection,EnterCriticalSectionContended}
    """,
    RuntimeRole.IDLE_WORKER: "{Nt,Zw}WaitForWorkViaWorkerFactory",
    RuntimeRole.IDLE: "KiIdleLoop PoIdle",
    RuntimeRole.INTERRUPT: "Ki{InterruptDispatch,RetireDpcList}",
}

# Busy waits, in which stacks often end without reaching the MPI call.
MPI: NamesByRole = {
    RuntimeRole.WAIT: """
        opal_progress ucp_worker_progress MPIDI_progress_{test,wait} MPIDI_CH3I_Progress
        MPID{,I}_Progress_{test,wait} MPIR_Progress_{test,wait}
    """,
}

# Inner modules differ between versions. Of these libraries' names, the last two parts count.
VERSIONED_LIBRARIES = "std boost absl tokio mio rayon_core parking_lot crossbeam_utils"
CPP_AND_RUST: NamesByRole = {
    RuntimeRole.WAIT: """
        std.this_thread.{sleep_for,sleep_until,yield} {std,boost}.thread.join std.jthread.join
        {std,boost}.condition_variable{,_any}.{wait,wait_for,wait_until}
        std.{future,shared_future,latch,barrier,counting_semaphore}.{wait,arrive_and_wait,acquire}
        std.__atomic_futex_unsigned_base._M_futex_wait_until{,_steady} absl.CondVar.Wait
        std.thread.{sleep,park,park_timeout,yield_now} std.Thread.{sleep,join,park}
        std.JoinHandle.join std.futex.futex_wait std.Barrier.wait
        {std,parking_lot}.Condvar.{wait,wait_timeout,wait_until_internal}
        {std,crossbeam_utils}.Parker.{park,park_timeout} mio.{Poll.poll,Selector.select}
        tokio.Inner.{park,park_condvar}
    """,
    RuntimeRole.LOCK: """
        std.{,recursive_,shared_,timed_}mutex.lock std.Mutex.lock_contended
        std.RwLock.{read,write}_contended parking_lot.RawMutex.lock_slow absl.Mutex.LockSlow
    """,
    RuntimeRole.IDLE_WORKER: "rayon_core.Sleep.sleep",
}

# Channel operations are not here: they cost CPU time, and where they block they call gopark.
GO: NamesByRole = {
    RuntimeRole.WAIT: """
        runtime.{gopark,goparkunlock,futex,futexsleep,usleep,osyield,semasleep}
        runtime.{notesleep,notetsleep,notetsleepg,netpoll,netpollblock,epollwait,kevent}
        runtime.pthread_cond_{wait,timedwait_relative_np} internal.poll.runtime_pollWait
        time.Sleep sync.{WaitGroup,Cond}.Wait os.Process.{Wait,wait,blockUntilWaitable,pidfdWait}
        {syscall,golang.org.x.sys.unix}.{Wait4,EpollWait,Kevent,Select,Poll,Nanosleep}
        {syscall,golang.org.x.sys.windows}.WaitForSingleObject
    """,
    RuntimeRole.LOCK: """
        {,internal.}sync.Mutex.{Lock,lockSlow} sync.RWMutex.{Lock,RLock}
        sync.runtime_Semacquire{Mutex,RWMutex,RWMutexR} runtime.{lock2,procyield}
    """,
    RuntimeRole.IDLE_WORKER: "runtime.stopm os.signal.signal_recv",
}
# What a block or mutex profile ends in, below the caller that is to blame.
GO_PRIMITIVE = r"(?:runtime|sync|internal/(?:sync|poll))\."
# A mutex profile charges the others' waiting to the holder, as it lets go.
GO_UNLOCK = r"(?:(?:internal/)?sync\.\(\*\w+\)\.R?[Uu]nlock\w*|runtime\.unlock\w*)"

# For the JVM and .NET, a class and method without the package counts too.
JVM: NamesByRole = {
    RuntimeRole.WAIT: """
        java.lang.Object.{wait,wait0} java.lang.Thread.{join,yield,yield0}
        java.lang.{Thread,VirtualThread}.{sleep,sleep0,sleepNanos,sleepNanos0}
        {jdk.internal,sun}.misc.Unsafe.park java.lang.VirtualThread.{park,parkNanos}
        java.util.concurrent.locks.LockSupport.{park,parkNanos,parkUntil}
        java.lang.{ProcessImpl,UNIXProcess}.{waitFor,waitForProcessExit,waitForInterruptibly}
        java.lang.ProcessHandleImpl.waitForProcessExit0
        sun.nio.ch.{EPoll.wait,EPoll.epollWait,WEPoll.wait,KQueue.poll,KQueue.keventPoll}
        sun.nio.ch.{EPollArrayWrapper.epollWait,KQueueArrayWrapper.kevent0,PollArrayWrapper.poll0}
        sun.nio.ch.{WindowsSelectorImpl.SubSelector.poll0,Iocp.getQueuedCompletionStatus}
        sun.nio.ch.{Net.poll,Net.accept,ServerSocketChannelImpl.accept0}
        sun.nio.fs.LinuxWatchService.poll
        java.net.PlainSocketImpl.{socketAccept,accept0} java.net.DualStackPlainSocketImpl.accept0
        io.netty.channel.epoll.Native.{epollWait,epollWait0}
        io.netty.channel.kqueue.Native.keventWait
        Unsafe_Park JVM_{Sleep,SleepNanos,MonitorWait,Yield} Parker.park ObjectMonitor.wait
        {,os.}Platform{Event.park,Event.park_nanos,Monitor.wait}
        Monitor.wait_without_safepoint_check PosixSemaphore.wait os.{naked_short_sleep,naked_yield}
    """,
    RuntimeRole.LOCK: """
        java.util.concurrent.locks.ReentrantLock.{lock,lockInterruptibly}
        java.util.concurrent.locks.ReentrantReadWriteLock.{Read,Write}Lock.lock
        ObjectMonitor.{enter,EnterI,TrySpin}
    """,
    RuntimeRole.IDLE_WORKER: """
        java.util.concurrent.{ThreadPoolExecutor.getTask,ForkJoinPool.awaitWork}
        org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask CompileQueue.get
        java.lang.ref.{Reference.waitForReferencePendingList,ReferenceQueue.remove}
    """,
    RuntimeRole.RECEIVE: """
        java.net.SocketInputStream.socketRead0 sun.nio.ch.SocketDispatcher.read0 NET_Read
        sun.nio.ch.DatagramChannelImpl.receive0
    """,
}

DOTNET: NamesByRole = {
    RuntimeRole.WAIT: """
        System.Threading.Thread.{Sleep,SleepInternal,Join,Yield,SpinWait}
        System.Threading.{Monitor.Wait,Monitor.ObjWait,LowLevelMonitor.Wait,SpinWait.SpinOnceCore}
        System.Threading.{ManualResetEventSlim,SemaphoreSlim,CountdownEvent}.Wait
        System.Threading.WaitHandle.{WaitOne,WaitOneNoCheck,WaitOneCore,WaitAny,WaitAll}
        System.Threading.WaitHandle.{WaitMultiple,WaitAnyMultiple,WaitMultipleIgnoringSyncContext}
        System.Threading.Tasks.Task.SpinThenBlockingWait System.Diagnostics.Process.WaitForExitCore
        Interop.Sys.{WaitForSocketEvents,Poll} System.Console.ReadKey
    """,
    RuntimeRole.SELF_WAIT: """
        System.Threading.Tasks.Task.{Wait,InternalWait,InternalWaitCore,WaitAllCore,WaitAnyCore}
        System.Threading.PortableThreadPool.IOCompletionPoller.Poll
        System.Net.Sockets.SocketAsyncEngine.EventLoop BLOCKED_TIME AWAIT_TIME
    """,
    RuntimeRole.LOCK: """
        System.Threading.Monitor.{Enter,Enter_Slowpath,ReliableEnter}
        System.Threading.Lock.TryEnterSlow
        System.Threading.LowLevelLock.WaitAndAcquire JIT_MonReliableEnter{,_Portable}
    """,
    RuntimeRole.IDLE_WORKER: (
        "System.Threading.LowLevelLifoSemaphore.{Wait,WaitForSignal,WaitNative}"
    ),
    RuntimeRole.SELF_IDLE_WORKER: """
        System.Threading.PortableThreadPool.GateThread.GateThreadStart
        System.Threading.TimerQueue.TimerThread
    """,
    RuntimeRole.RECEIVE: """
        System.Net.Sockets.SocketPal.{Receive,SysReceive} Interop.Winsock.recv
        System.Console.ReadLine Interop.Sys.ReadStdin
    """,
}

NODE: NamesByRole = {
    RuntimeRole.WAIT: """
        uv_{sleep,cond_wait,cond_timedwait,sem_wait,thread_join} uv__epoll_{,p}wait Atomics.wait
        v8.base.{ConditionVariable,Semaphore}.{Wait,WaitFor} Builtin_AtomicsWait
        node.SyncProcessRunner.Run
    """,
    RuntimeRole.IDLE_WORKER: "node.TaskQueue.BlockingPop",
    RuntimeRole.IDLE: "(idle)",
    RuntimeRole.GARBAGE_COLLECTION: "(garbage_collector)",
}
# V8 samples the wall clock, and books a blocking call under the script function that makes it.
NODE_BY_FILE: dict[str, NamesByRole] = {
    "node:internal/child_process": {RuntimeRole.IDLE: "spawnSync"}
}

PYTHON: NamesByRole = {
    RuntimeRole.WAIT: "PyThread_acquire_lock_timed",
    RuntimeRole.LOCK: "take_gil",
    RuntimeRole.SELF_WAIT: "[await] [out-of-context]",
}
# Signal handlers run below built-in functions. A name counts without its module too, where the
# profile says that it is built in.
PYTHON_BUILT_INS: NamesByRole = {
    RuntimeRole.SELF_WAIT: """
        time.sleep select.select select.{epoll.poll,poll.poll,devpoll.poll,kqueue.control}
        {posix,nt}.{wait,waitpid,waitid,wait3,wait4,system} builtins.input fcntl.{flock,lockf}
        signal.{pause,sigwait,sigwaitinfo,sigtimedwait} queue.SimpleQueue.get
        thread.{,_}ThreadHandle.join socket.socket.{_accept,connect}
        overlapped.GetQueuedCompletionStatus winapi.Overlapped.GetOverlappedResult
        winapi.{WaitForSingleObject,WaitForMultipleObjects,BatchedWaitForMultipleObjects}
    """,
    RuntimeRole.SELF_LOCK: """
        thread.{lock,RLock}.{acquire,acquire_lock,__enter__,_acquire_restore} Lock.acquire
        multiprocessing.SemLock.{acquire,__enter__}
    """,
    RuntimeRole.RECEIVE: "socket.socket.recv{,_into,from,from_into,msg} ssl._SSLSocket.read",
}
# Samplers see no built-in function, but only the library function that calls it.
PYTHON_BY_FILE: dict[str, NamesByRole] = {
    "threading.py": {RuntimeRole.SELF_WAIT: "wait join _wait_for_tstate_lock"},
    "selectors.py": {RuntimeRole.SELF_WAIT: "select _select"},
    "subprocess.py": {RuntimeRole.SELF_WAIT: "wait _wait _try_wait"},
    "socket.py": {RuntimeRole.SELF_WAIT: "accept readinto create_connection"},
    "ssl.py": {RuntimeRole.SELF_WAIT: "read"},
    "asyncio/windows_events.py": {RuntimeRole.SELF_WAIT: "select _poll"},
    "asyncio/unix_events.py": {RuntimeRole.SELF_WAIT: "_do_waitpid"},
    "concurrent/futures/thread.py": {RuntimeRole.SELF_IDLE_WORKER: "_worker"},
    "multiprocessing/connection.py": {
        RuntimeRole.SELF_WAIT: "wait _poll _exhaustive_wait",
        RuntimeRole.WAIT: "_recv",
    },
    "multiprocessing/popen_fork.py": {RuntimeRole.SELF_WAIT: "poll"},
    "multiprocessing/popen_spawn_win32.py": {RuntimeRole.SELF_WAIT: "wait"},
    "multiprocessing/pool.py": {RuntimeRole.SELF_IDLE_WORKER: "worker _handle_tasks"},
    "multiprocessing/resource_tracker.py": {RuntimeRole.SELF_IDLE_WORKER: "main"},
    "multiprocessing/synchronize.py": {
        RuntimeRole.SELF_LOCK: "__enter__",
        RuntimeRole.SELF_WAIT: "wait",
    },
    "gevent/hub.py": {RuntimeRole.SELF_WAIT: "run"},
    "zmq/sugar/poll.py": {RuntimeRole.SELF_WAIT: "poll"},
    "trio/_core/_io_epoll.py": {RuntimeRole.SELF_WAIT: "get_events"},
}

# `singleton` is a class or module that the profiler names by its address.
RUBY: NamesByRole = {
    RuntimeRole.SELF_WAIT: """
        Kernel.{sleep,select,system} Thread.{join,value,pass}
        IO.{select,wait,wait_readable,wait_writable}
        Thread.{Queue,SizedQueue}.{pop,shift,deq} {,Thread.}{ConditionVariable.wait,Mutex.sleep}
        Process.{wait,wait2,waitpid,waitpid2,waitall} Process.Status.wait
        singleton.{select,sleep,wait,wait2,waitpid,waitpid2,waitall}
        {TCPServer,UNIXServer,Socket}.accept NIO.Selector.select Monitor.wait_for_cond
    """,
    RuntimeRole.SELF_LOCK: "Thread.Mutex.{lock,synchronize}",
    RuntimeRole.GARBAGE_COLLECTION: "(garbage_collection) (marking) (sweeping)",
}
# rbspy's `NAME [c function]` may lack the class. `pop`, `join` and `select` could be an array's.
RUBY_C_FUNCTIONS: NamesByRole = {
    RuntimeRole.SELF_WAIT: """
        sleep wait wait2 waitpid waitpid2 waitall wait_readable wait_writable wait_for_cond deq
        accept flock system
    """,
    RuntimeRole.SELF_LOCK: "lock",
}
RUBY_BY_FILE: dict[str, NamesByRole] = {
    "<internal:thread_sync>": {RuntimeRole.SELF_WAIT: "pop shift deq"}
}

PHP: NamesByRole = {
    RuntimeRole.SELF_WAIT: """
        time_{nanosleep,sleep_until} {stream,socket,curl_multi}_select curl_exec
        stream_socket_accept socket_accept pcntl_{wait,waitpid,sigwaitinfo,sigtimedwait}
        msg_receive shell_exec mysqli_poll Redis.{blPop,brPop,blpop,brpop} fcgi_accept_request
    """,
    RuntimeRole.SELF_LOCK: "sem_acquire",
}

# Frames that name a process, with its `id` and `command`: py-spy's and .NET's.
PROCESS_FRAMES = (
    r'process (?P<id>\d+):"?(?P<command>.*?)"?',
    r"Process(?:32|64)? (?P<command>.{0,300}?) ?\((?P<id>\d+)\)(?: Args:.*)?",
)
# Frames that name a thread: py-spy's, async-profiler's and .NET's.
THREAD_FRAMES = (
    r"thread \((?P<id>\w+)\)(?:: (?P<name>.*))?",
    r"\[(?:(?P<name>.*) )?tid=(?P<id>\d+)\]",
    r"Thread \((?P<id>\d+)\)(?: CPU=\S+)?(?: [(\"](?P<name>.*)[)\"])?",
)
# .NET's headings between a process and its threads.
GROUP_FRAMES = ("(Non-Activities)", "(Activities)", "Threads")
# Their time is their caller's own: of .NET, pyinstrument, and BCC between user and kernel stack.
MARKER_FRAMES = ("CPU_TIME", "UNMANAGED_CODE_TIME", "[self]", "-", "--")
# They keep their time, which has no caller to go to: of an empty stack, V8, Firefox and rbspy.
PLACEHOLDERS = ("[no stack]", "(program)", "(root)", "(between samples)", "(unknown) [c function]")
# The name of the kernel's idle task, whose id is 0.
IDLE_TASK = r"swapper(?:/\d+)?(?:-0(?:/0)?)?"
