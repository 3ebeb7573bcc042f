// Groups of cores that exchange messages through GM. The arguments of their calls are checked. The
// order that the messages give to the cores is not followed, so sending or awaiting one is a gap.

namespace AscendC {

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };
enum class CubeMsgState : uint8_t { FREE, VALID, QUIT, FAKE };
struct CubeGroupMsgHead { CubeMsgState msgState = CubeMsgState::FREE; uint8_t aivID; };

template <class... Touched> inline void Message_(const Touched&... touched)
{
    __ascendlint_not_followed("the messages of a group of cores are not followed", touched...);
}

template <PipeMode mode> struct GroupBarrier {
    uint32_t arriving_, waiting_;
    GroupBarrier(GM_ADDR workspace, uint32_t arriving, uint32_t waiting) : arriving_(arriving), waiting_(waiting)
    {
        __ascendlint_expect(mode == PipeMode::MTE3_MODE, "GroupBarrier: it has only MTE3_MODE");
        __ascendlint_group_barrier(workspace);
    }
    void Arrive(uint32_t index)
    {
        __ascendlint_expect(index < arriving_, "Arrive: the index is outside its group");
        Message_();
    }
    void Wait(uint32_t index)
    {
        __ascendlint_expect(index < waiting_, "Wait: the index is outside its group");
        Message_();
    }
    uint64_t GetWorkspaceLen() { return (arriving_ > waiting_ ? arriving_ : waiting_) * 512; }
};

struct KfcWorkspace {
    GM_ADDR at_;
    KfcWorkspace(GM_ADDR workspace) : at_(workspace) {}
    void UpdateKfcWorkspace(uint32_t offset) { at_ += offset; }
    GM_ADDR GetKfcWorkspace()
    {
        __ascendlint_expect(!__ascendlint_noted("created a group"), "GetKfcWorkspace: it does not go with CreateCubeResGroup");
        return at_;
    }
};

template <class Message> struct CubeResGroupHandle {
    GM_ADDR at_ = nullptr;
    uint8_t queues_ = 0;
    bool isAssigned_ = false;
    PipeMode mode_ = PipeMode::SCALAR_MODE;  // Of the last message that was allocated.

    CubeResGroupHandle() = default;
    // `first` and `size` count vector cores, two for each cube core.
    CubeResGroupHandle(GM_ADDR workspace, uint8_t first, uint8_t size, uint8_t queues, uint8_t = 0)
        : at_(workspace), queues_(queues)
    {
        __ascendlint_cube_group(first, size, queues);
    }
    void AssignQueue(uint8_t queue)
    {
        __ascendlint_expect(queue < queues_, "AssignQueue: the index is outside its group");
        isAssigned_ = true;
    }
    template <PipeMode mode = PipeMode::SCALAR_MODE> __gm__ Message* AllocMessage()
    {
        __ascendlint_expect(isAssigned_, "AllocMessage needs AssignQueue to be called before it");
        mode_ = mode;
        Message_();
        return (__gm__ Message*)at_;
    }
    template <PipeMode mode = PipeMode::SCALAR_MODE> uint16_t PostMessage(__gm__ Message*, Message&) { return Post_(mode); }
    uint16_t PostFakeMsg(__gm__ Message*) { return Post_(PipeMode::SCALAR_MODE); }
    void SetQuit(__gm__ Message*) { Post_(PipeMode::SCALAR_MODE); }
    uint16_t FreeMessage(__gm__ Message*, CubeMsgState state = CubeMsgState::VALID)
    {
        __ascendlint_expect(state != CubeMsgState::QUIT && state != CubeMsgState::FREE,
                            "FreeMessage: it cannot wait for QUIT or FREE");
        return Post_(mode_);
    }
    void SetSkipMsg(uint8_t) { Message_(); }
    template <bool sync = true> bool Wait(uint16_t) { return Message_(), __ascendlint_any_flag(); }
    uint16_t Post_(PipeMode mode)
    {
        __ascendlint_expect(mode == mode_, "the message is sent in another mode than it was allocated in");
        return Message_(), __ascendlint_any_offset();
    }
};

template <int group, class Matmul, template <class, class> class Callbacks, class Message>
CubeResGroupHandle<Message> CreateCubeResGroup(KfcWorkspace& space, uint8_t first, uint8_t size, uint8_t queues, GM_ADDR)
{
    __ascendlint_note("created a group");
    CubeResGroupHandle<Message> handle(space.at_, first, size, queues);
    Message_();
    return handle;
}

}
