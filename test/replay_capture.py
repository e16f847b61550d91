"""Prints the dispatches of a capture as JSON. Run it with the Python that has python3-renderdoc."""

import json
import sys

import renderdoc as rd


def dispatches(actions, labels=()):
    for action in actions:
        if action.flags & rd.ActionFlags.Dispatch:
            yield action.eventId, labels
        yield from dispatches(action.children, (*labels, action.customName))


def debugger_steps(controller):
    """Steps the first invocation to its end in the shader debugger."""
    trace = controller.DebugThread((0, 0, 0), (0, 0, 0))
    steps = 0
    while trace.debugger and (states := controller.ContinueDebug(trace.debugger)):
        steps += len(states)
    return steps


def describe(controller):
    names = {resource.resourceId: resource.name for resource in controller.GetResources()}
    durations = controller.FetchCounters([rd.GPUCounter.EventGPUDuration])
    seconds = {result.eventId: result.value.d for result in durations}
    for event, labels in dispatches(controller.GetRootActions()):
        controller.SetFrameEvent(event, False)
        state = controller.GetPipelineState()
        debug = state.GetShaderReflection(rd.ShaderStage.Compute).debugInfo
        bound = controller.GetVulkanPipelineState().compute.descriptorSets[0].bindings[0].binds[0]
        yield {
            "labels": labels,
            "seconds": seconds[event],
            "pipeline": names[state.GetComputePipelineObject()],
            "source": {file.filename: file.contents for file in debug.files},
            "steps": debugger_steps(controller) if debug.debuggable else 0,
            "buffer": names[bound.resourceResourceId],
            "output": controller.GetBufferData(
                bound.resourceResourceId, bound.byteOffset, 16
            ).hex(),
        }


rd.InitialiseReplay(rd.GlobalEnvironment(), [])
capture = rd.OpenCaptureFile()
result = capture.OpenFile(sys.argv[1], "", None)
assert result.OK(), result.Message()
result, controller = capture.OpenCapture(rd.ReplayOptions(), None)
assert result.OK(), result.Message()
print(json.dumps(list(describe(controller))))
controller.Shutdown()
capture.Shutdown()
rd.ShutdownReplay()
