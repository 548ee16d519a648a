"""The folders, binaries, packages and symbols that are not the program's own.

This is data only. A runtime is a language's interpreter, compiler support and standard library.
"""

# Searched in a path with forward slashes. They hold anywhere, since a container's root or a virtual
# environment may lie inside the project.
INSTALLED_PACKAGE = (
    r"(?:^|/)(?:(?:site|dist)-packages|node_modules(?!/\.bin/)|gems/[\d.]+/gems|pkg/mod"
    r"|registry/src/[^/]+|\.cargo/git/checkouts|\.julia/packages|R/(?:site-)?library)/"
)
LIBRARY_FOLDER = (
    r"(?:^|/)(?:vendor|_vendor|third[_-]?party|3rdparty|_deps|vcpkg(?:_installed)?|\.conan2?"
    r"|\.m2|\.gradle|\.yarn|usr(?:/local)?/include|Cellar|opt/(?:intel|nvidia|rocm[^/]*|cray)"
    r"|cuda[-\d.]*/(?:include|lib\w*|targets)|include/(?:boost|eigen3|Eigen))/|@v\d+\.\d+"
)
RUNTIME_FOLDER = (
    r"(?:^|/)(?:lib(?:64)?/(?:python|pypy)\d[\w.]*|(?i:python\d*(?:\.\d+)?/lib)|lib/ruby|lib/jvm"
    r"|rustc/[0-9a-f]+|rustlib|(?:local|lib|share|pkgs)/go[-\d.]*/src|go/[\d.]+/\w+/src"
    r"|toolchain@[^/]+/src|sysdeps|glibc[-\d.]*|libstdc\+\+-v3|libgfortran|lib/gcc|lib/clang"
    r"|share/julia|share/perl5?|share/lua)/"
    r"|^(?:node:|internal/[\w/]+\.js|native |<frozen |<built-in>|<internal|php:internal|v8/"
    r"|extensions::|chrome://|resource://|moz-src://|self-hosted|ext:)"
)
STANDARD_HEADER = r"(?:^|/)include/(?:[\w-]+/)?(?:c\+\+|bits)/|/MSVC/[\d.]+/include/"
# Shared libraries only: a program in /usr/bin is still the one that was profiled.
SYSTEM_FOLDER = (
    r"^/lib(?:32|64)?/|/usr/(?:local/)?lib(?:32|64|exec)?/|/lib/\w+-linux-\w+/|^/System/"
    r"|/nix/store/"
    r"|(?i:/windows/)|/(?:\w*conda\d?|miniforge\d?|\w*mamba\w*|envs/[^/]+|\.?venv|spack)/"
)
SHARED_LIBRARY = r"(?i)\.(?:so(?:\.[\w.]+)?|dylib|dll|pyd|node)$"

RUNTIME_BINARY = (
    r"(?i)(?:lib)?(?:python|pypy)[\d.]*[dmtw]?(?:-c|-dbg)?(?:\.(?:so.*|dylib|dll|exe))?"
    r"|(?:node(?:js)?|deno|bun|javaw?|ruby[\d.]*|perl[\d.]*|php(?:-fpm)?[\d.]*|lua(?:jit)?[\d.]*"
    r"|dotnet|mono|julia|beam\.smp)(?:\.exe)?"
    r"|lib(?:c|m|mvec|dl|rt|pthread|util|resolv|nss_\w+|stdc\+\+|c\+\+(?:abi)?|gcc_s|unwind|atomic"
    r"|gfortran|quadmath|ifcore\w*|imf|svml|intlc|flang\w*|gomp|i?omp5?|objc|swift\w+|std"
    r"|node|v8\w*"
    r"|uv|jvm|java|jli|nio|net|zip|jimage|ruby|perl|php\w*|lua\w*|R|julia\w*|coreclr|clrjit"
    r"|[amtu]b?san"
    r"|system(?:_\w+)?|dyld|dispatch)(?:[-.].*)?|ld(?:64)?(?:[-.].*)?\.so.*|dyld"
    r"|(?:ntdll|kernel32|kernelbase|ucrtbased?|msvc[rp]\w+|vcruntime\w+|ws2_32|user32|win32u"
    r"|coreclr"
    r"|clr|clrjit|jvm|mscorlib|System(?:\.\w+)*)(?:\.dll)?|<?built-in>?|\[(?:vdso|vsyscall)\]"
    r"|linux-vdso.*|os runtime|posix|pthread|syscalls?"
)
LIBRARY_BINARY = (
    r"(?i)lib(?:\w*blas\w*|\w*lapack\w*|blis|mkl\w*|fftw\w*|mpi\w*|open-(?:pal|rte)|pmix?\d?"
    r"|uc[mpst]"
    r"|fabric|psm\w*|ibverbs|hwloc|numa|hdf5\w*|netcdf\w*|petsc|hypre|metis|gsl|tbb\w*|boost_\w+"
    r"|cu(?:da|dart|blas\w*|dnn\w*|fft|sparse|solver|rand|pti)|[nr]ccl|nv\w+|amdhip\w+"
    r"|hsa\w*|OpenCL"
    r"|torch\w*|c10\w*|tensorflow\w*|arrow\w*|protobuf|grpc\w*|ssl|crypto|curl|z|zstd|lz4|lzma|bz2"
    r"|png\d*|jpeg|xml2|expat|pcre\w*|icu\w+|sqlite3|pq|mysql\w*|glib|gobject|gtk|Qt\w+|ffi|gmp"
    r"|[jt][ec]malloc\w*|mimalloc|eztrace\w*|scorep\w*|otf2|asyncProfiler|heaptrack\w*)(?:[-.].*)?"
    r"|mca_\w+\.so"
)
# Where compiled-at-run-time code lies. It says nothing of whose code that is.
ANONYMOUS_BINARY = r"perf-\d+\.map|jitted-.*|\[(?:JIT|unknown|anon|heap|stack).*|/*anon|\(unknown\)"

# Matched at the start of a name without its return type.
KERNEL_SYMBOL = (
    r"entry_SYS\w+|do_syscall_\w+|system_call\w*|__(?:x64|arm64|se|do)_sys_\w+|el0t?_\w+"
    r"|(?:asm_)?(?:exc_|sysvec_|common_interrupt)\w*|(?:async_|do_)?page_fault$|ret_from_\w+"
    r"|apic_timer_interrupt|tracesys"
)
RUNTIME_SYMBOL = (
    # C++, Rust, and the names that C reserves.
    r"(?:std|core|alloc|collections|hashbrown|__gnu_cxx|__cxxabiv1|compiler_builtins)::"
    r"|operator (?:new|delete)"
    r"|_+GI_|__(?!anon|omp_outlined|omp_offloading|pyx_|device_stub|main)[a-z_]"
    r"|_(?:IO|dl|int|nl|itoa|Unwind|gfortran|start$|exit$|init$|fini$|mm\d*_|M_|S_)"
    r"|for_(?:read|write|alloc|dealloc|trim|concat|cpystr)|GOMP_|gomp_|k?omp_[gs]et_|kmp_"
    r"|pthread_|lll_|futex_|tcache_|start_thread$|thread_start$|clone3?$"
    r"|rust_(?:begin_unwind|panic)"
    # Interpreters and virtual machines.
    r"|_?Py[A-Z_]|pymain_|(?:v8|node)::|Builtins?[_:]|(?:BytecodeHandler|Stub|RegExp|Handler):"
    r"|uv_|rb_|vm_(?:exec|call)|zend_|JVM_|Java_(?:java|sun|jdk)_|Interpreter$|call_stub$|I2C/C2I"
    r"|[iv]table stub|\w+_arraycopy(?:_uninit)?$|(?:java_start|thread_native_entry|JavaMain)\b"
    r"|(?:JavaThread|JavaCalls|Thread|VMThread|CompileBroker|C2Compiler|Compile|Compilation|os"
    r"|OptoRuntime|SharedRuntime|Runtime1|InterpreterRuntime|MemAllocator|\w*CollectedHeap"
    r"|G1\w+|PS[A-Z]\w+|Phase[A-Z]\w+|ObjectMonitor|ObjectSynchronizer|GangWorker|WorkerThread"
    r"|ConcurrentGCThread|GCTaskThread)::(?:run|call|thread_main|compiler_thread|invoke_compiler"
    r"|compile|new_|allocate|mem_allocate|work|enter|loop|Compile|do_)"
    r"|L?(?:java|javax|jdk|sun|com[./]sun|kotlin|scala|clojure|groovy)[./]|(?:System|Interop)[.+]"
    r"|\((?:root|program|idle|garbage collect\w+|marking|sweeping|unknown)\)|\[no stack\]"
    r"|<(?:built-in|method|function) |\[(?:await|self|out-of-context)\]|.* \[c function\]"
)
# Functions of the C library, for static builds and profiles without modules.
C_FUNCTION = (
    r"(?:malloc|calloc|realloc|c?free|sysmalloc|systrim|malloc_consolidate|unlink_chunk|memalign"
    r"|aligned_alloc|posix_memalign|mem(?:cpy|move|set|cmp|r?chr|mem)|bcmp|bzero"
    r"|str(?:n?len|n?cpy|n?cat|n?cmp|n?casecmp|r?chr|chrnul|str|n?dup|tok(?:_r)?|c?spn|coll"
    r"|[fp]time"
    r"|to(?:d|f|u?ll?))|ato[fil]|v?(?:f|s|sn|as|d)?(?:printf|scanf)|printf_core|f?puts"
    r"|f?putc|putchar"
    r"|f?getc|fgets|getline|getdelim|f(?:open|close|read|write|flush|seek|tell|sync"
    r"|datasync)(?:64)?"
    r"|p?(?:read|write)v?(?:64)?|open(?:at)?(?:64)?|close|lseek(?:64)?|[fl]?stat(?:64)?|ioctl|fcntl"
    r"|m(?:un|re)?map(?:64)?|madvise|mprotect|s?brk|v?fork|exec[lv][ep]?|posix_spawnp?|system|popen"
    r"|waitpid|u?sleep|(?:clock_)?nanosleep|sched_yield|clock_gettime|gettimeofday|epoll_wait|poll"
    r"|localtime(?:_r)?|mktime|getenv|qsort(?:_r)?|msort_with_tmp|bsearch|reg(?:comp|exec|free)"
    r"|(?:a?(?:sin|cos|tan)h?|atan2|exp2?|log(?:2|10)?|pow|sqrt|fmod|sincos)f?|rand(?:om)?(?:_r)?"
    r"|syscall|exit)(?:@.*|\.\w+\.\d+)?|.*@plt"
)
LIBRARY_SYMBOL = (
    r"(?:boost|absl|Eigen|fmt|spdlog|folly|google|grpc\w*|nlohmann|rapidjson|tbb|oneapi|Kokkos|RAJA"
    r"|thrust|cub|at|c10|torch|caffe2|tensorflow|pybind11|cv|arrow|re2|benchmark|testing|Catch"
    r"|tcmalloc|tokio\w*|mio|rayon\w*|crossbeam\w*|parking_lot\w*|serde\w*|regex\w*|aho_corasick"
    r"|memchr|rand\w*|hyper|futures\w*|itertools|ndarray|nalgebra|indexmap|smallvec|bytes|chrono"
    r"|anyhow|clap\w*|criterion|env_logger|tracing\w*|flate2|miniz_oxide|rusqlite|libc)::"
    r"|(?i:p?mpi)_|MPI[DRU]|ompi_|opal_|mca_|uc[pts]_|(?:cuda|cu|hip|nccl|cublas|cl|vk)[A-Z]"
    r"|cblas_|[sdcz](?:gem[mv]|axpy|getrf|gesv)_|mkl_|fftwf?_|H5[A-Z]|sqlite3|ZSTD_|LZ4_|pcre2?_"
    r"|(?:je|tc|mi)_(?:malloc|free|calloc|realloc)|aten::|(?:Microsoft|Newtonsoft)\."
    r"|L?(?:org[./](?:apache|springframework|hibernate|eclipse|jboss|junit|slf4j|openjdk|gradle|h2"
    r"|postgresql|sqlite|json|vertx|mozilla|jetbrains|codehaus|glassfish)|com[./](?:google"
    r"|fasterxml|mysql|zaxxer"
    r"|squareup|amazonaws)|io[./](?:netty|grpc|vertx|micrometer|reactivex|quarkus|undertow)"
    r"|ch[./]qos|jakarta|kotlinx|akka|reactor|okhttp3|okio)[./]"
    r"|(?:golang\.org/x|google\.golang\.org|gopkg\.in|go\.uber\.org|go\.opentelemetry\.io|k8s\.io"
    r"|github\.com/(?:gin-gonic|gorilla|prometheus|sirupsen|spf13|golang|klauspost|jackc|lib))/"
)
# These call the program's code, so a function below them is not theirs for that reason.
CALLS_BACK = (
    r"start|thread|clone|main|sort|bsearch|once|exit|GOMP_|kmp|invoke|call|Call|Interpreter|I2C"
    r"|[sS]tub|Builtin|Eval|root|program|Handler|::|[./]"
)

# Where these run, the program is scripts or classes, and any other function is the runtime's.
INTERPRETER_SYMBOL = r"_?PyEval_|v8::|JavaCalls::|Interpreter$|L?java[./]lang[./]|vm_exec"
# They start or serve another package's code.
LAUNCHER_PACKAGE = (
    r"org\.codehaus\.plexus|"
    r"_?pytest|pluggy|click|typer|coverage|gunicorn|uvicorn|celery|billiard|gevent|anyio|werkzeug"
    r"|flask|django|starlette|fastapi|pkg_resources|setuptools|_distutils_hack|pyinstrument|memray"
    r"|viztracer|ipykernel\w*|IPython|traitlets|tornado|npm|tsx|ts-node|jest.*|mocha"
    r"|commander|yargs"
    r"|express|(?:org\.(?:springframework|junit|gradle|openjdk|eclipse|apache\.(?:catalina|tomcat"
    r"|coyote|maven))|io\.(?:netty|vertx|quarkus|undertow)).*"
)
# The script that an installer writes for a package's command.
LAUNCHER_SCRIPT = r"(?:^|[/\\])(?:\.?bin|Scripts)[/\\][^/\\]+$|^[^./\\]+$"

GO_PACKAGES = """
    archive bufio bytes cmp compress container context crypto database debug embed encoding errors
    expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin
    reflect regexp runtime slices sort strconv strings sync syscall testing text time unicode unique
"""
# Samplers often cut a path down to what is imported, such as pandas/core/frame.py.
PYTHON_PACKAGES = """
    _distutils_hack _pytest aiohttp anyio attr attrs babel boto3 botocore bs4 celery certifi cffi
    chardet charset_normalizer click coverage cryptography cv2 dask dateutil distributed django
    docutils fastapi flask gevent google greenlet grpc gunicorn h11 h5py httpcore httpx idna
    ipykernel IPython jax jinja2 joblib jsonschema kombu loguru lxml markupsafe marshmallow
    matplotlib mpi4py networkx nltk numba numpy openpyxl packaging pandas PIL pip pkg_resources
    plotly pluggy polars psutil psycopg psycopg2 pyarrow pydantic pygments pyinstrument pymongo
    pymysql pyparsing pytest pytz redis regex requests rich scipy setuptools six sklearn spacy
    sqlalchemy starlette structlog sympy tensorflow torch torchvision tornado tqdm traitlets
    transformers trio twisted typer typing_extensions urllib3 uvicorn werkzeug xarray yaml zmq
"""
