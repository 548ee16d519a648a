"""The fields of Perfetto's messages that are read. The protobuf runtime skips all others."""

from functools import cache
from sys import intern
from typing import Any

from reportgen.model.builder import Memo
from reportgen.readers.common.protobuf import Message, message_classes

# Text is taken as bytes, since producers cut it in the middle of a character.
EVENT_DETAILS = """annotations=4:*Annotation old_reporter=32:Reporter reporter=1075:Reporter
    begin_frame=1082:BeginFrame flows=47:*fixed64 ending_flows=48:*fixed64 old_flows=36:*uint64
    old_ending_flows=42:*uint64"""
_MESSAGES = {
    "Trace": "packets=1:*Packet",
    "Packet": """timestamp=8 clock=58 sequence=10 flags=13 cleared=41 pid=79:int32
        track_event=11:TrackEvent interned=12:Interned defaults=59:Defaults track=60:Track
        snapshot=6:Snapshot ftrace=1:Bundle process_tree=2:ProcessTree frame=76:FrameEvent
        process=43:Process thread=44:Thread system=45:System log=39:Log statistics=35:Statistics
        gpu_counters=52:GpuCounters gpu_stage=53:GpuStage deflated=50:bytes zstd=133:bytes
        heap_profile=37:bytes stack_samples=54:bytes perf_sample=66:bytes
        process_statistics=9:bytes system_statistics=7:bytes etw=95:bytes vulkan=65:Vulkan""",
    "TrackEvent": f"""type=9 track=11 name=23:bytes name_iid=10 category_iids=3:*uint64
        categories=22:*bytes value=30:int64 double_value=44:double extra_tracks=31:*uint64
        extra_values=12:*int64 extra_double_tracks=45:*uint64 extra_double_values=46:*double
        legacy=6:Legacy delta_us=1:int64 absolute_us=16:int64 {EVENT_DETAILS}""",
    "Legacy": """name_iid=1 phase=2 duration_us=3:int64 cpu_us=4:int64 id=6 local_id=10 global_id=11
        bind_id=8 encloses=12 direction=13 scope=14 pid=18:int32 tid=19:int32""",
    "Reporter": "state=1 reason=2 affects_smoothness=5 layer_tree_host_id=11",
    "BeginFrame": "frame_time_us=4:int64 interval_us=6:int64",
    "Annotation": """name_iid=1 name=10:bytes flag=2:bool unsigned=3 signed=4:int64 real=5:double
        text=6:bytes pointer=7 nested=8:Nested json=9:bytes text_iid=17 entries=11:*Annotation
        items=12:*Annotation""",
    "Nested": """keys=2:*bytes values=3:*Nested items=4:*Nested signed=5:int64 real=6:double
        flag=7:bool text=8:bytes""",
    "Interned": """categories=1:*Name names=2:*Name keys=3:*Name texts=29:*Name
        gpu_contexts=23:*GpuContext gpu_names=24:*Name""",
    "Name": "iid=1 name=2:bytes",
    "Defaults": "clock=58 event=11:TrackEvent",
    "Track": """uuid=1 parent=5 name=2:bytes static_name=10:bytes atrace_name=13:bytes
        process=3:Process thread=4:Thread counter=8:Counter""",
    "Process": "pid=1:int32 command=2:*bytes name=6:bytes",
    "Thread": "pid=1:int32 tid=2:int64 name=5:bytes reference_us=6:int64",
    "Counter": "type=1 unit=3 multiplier=4:int64 incremental=5 unit_name=6:bytes",
    "Snapshot": "clocks=1:*Clock primary=2",
    "Clock": "id=1 timestamp=2 incremental=3 unit_ns=4",
    "Bundle": """cpu=1:int32 events=2:*Ftrace lost=3 compact=4:Compact clock=5 clock_time=6:int64
        boot_time=7:int64""",
    "Ftrace": """timestamp=1 tid=2:int32 print=3:Print switch=4:Switch cpu_frequency=11:Pair
        wakeup=17:Wakeup waking=20:Wakeup wakeup_new=114:Wakeup new_task=235:NewTask
        rename=236:Rename gpu_frequency=332:Pair vblank=409:bytes old_job_queued=411:OldJob
        old_job_run=412:OldJob old_job_done=413:OldJobDone job_done=592:JobDone job_queued=593:Job
        job_run=594:Job""",
    "OldJob": "fence=2 ring=6:bytes",
    "OldJobDone": "fence=1",
    "Job": "ring=1:bytes device=4:bytes context=5 fence=6",
    "JobDone": "context=1 fence=2",
    "Print": "text=2:bytes",
    "Switch": "previous_name=1:bytes previous=2:int32 next_name=5:bytes next=6:int32",
    "Wakeup": "name=1:bytes tid=2:int32",
    "NewTask": "tid=1:int32 name=2:bytes flags=3",
    "Rename": "tid=1:int32 name=3:bytes",
    "Pair": "first=1 second=2",
    "Compact": """names=5:*bytes switch_times=1:*int64 switch_tids=3:*int32 switch_names=6:*uint32
        waking_times=7:*int64 waking_tids=8:*int32 waking_names=11:*uint32""",
    "ProcessTree": "processes=1:*TreeProcess threads=2:*TreeThread",
    "TreeProcess": "pid=1:int32 command=3:*bytes",
    "TreeThread": "tid=1:int32 name=2:bytes pid=3:int32",
    "FrameEvent": """expected_display=1:DisplayFrame display=2:DisplayFrame
        expected_surface=3:SurfaceFrame surface=4:SurfaceFrame end=5:DisplayFrame""",
    "DisplayFrame": "cookie=1:int64 token=2:int64 pid=3:int32 present=4:int32 jank=7:int32",
    "SurfaceFrame": """cookie=1:int64 token=2:int64 display_token=3:int64 pid=4:int32 layer=5:bytes
        present=6:int32 jank=9:int32""",
    "System": "uname=1:Uname android=2:bytes service=4:bytes cpus=8 chip=9:bytes",
    "Uname": "system=1:bytes release=3:bytes machine=4:bytes",
    "Log": "lines=1:*LogLine",
    "LogLine": "pid=2:int32 tid=3:int32 tag=6:bytes priority=7 message=8:bytes",
    "Statistics": "buffers=1:*Buffer",
    "Buffer": "overwritten=3 discarded=18",
    "GpuStage": """duration=2 queue=3:int32 stage=4:int32 context=5 extra=6:*GpuExtra
        specifications=7:GpuSpecifications gpu=11:int32 queue_iid=13 stage_iid=14 name=17:bytes
        name_iid=20 launch=21:GpuLaunch submission=10""",
    "Vulkan": "submit=2:Submit",
    "Submit": "duration=1 pid=2:uint32 tid=3:uint32 queue=4 id=6",
    "GpuExtra": "name=1:bytes value=2:bytes",
    "GpuSpecifications": "context=1:GpuContext queues=2:*GpuExtra stages=3:*GpuExtra",
    "GpuContext": "iid=1 pid=2:int32",
    "GpuLaunch": "grid=1:Size block=2:Size",
    "Size": "x=1 y=2 z=3",
    "GpuCounters": "described=1:GpuCounterList values=2:*GpuValue gpu=3:int32",
    "GpuCounterList": "counters=1:*GpuCounter",
    "GpuCounter": "id=1 name=2:bytes units=7:*uint32 per=8:*uint32",
    "GpuValue": "id=1 whole=2:int64 real=3:double",
}

# This also keeps the descriptors alive, which the runtime would otherwise make anew each time.
FIELD_NAMES = Memo[Any, str](lambda field: intern(field.name))


@cache
def trace_classes() -> dict[str, Any]:
    return message_classes(_MESSAGES)


def fields_of(message: Message) -> dict[str, Any]:
    """One call for all fields is quicker than a question about each."""
    return {FIELD_NAMES[field]: value for field, value in message.ListFields()}


def decode_text(data: bytes) -> str:
    return data.decode(errors="replace")
