// Tensors, queues and pools. Their methods are in models/api/memory.toml; the members here hold
// what those methods keep between calls.

namespace AscendC {

template <class T, TPosition at = TPosition::GM, class Arrangement = void> struct TensorTrait {
    using LiteType = T;
    using LiteLayoutType = Arrangement;
    static constexpr TPosition tPos = at;
};
template <class T> struct ElementOf_ { using type = T; };
template <class T, TPosition at, class L> struct ElementOf_<TensorTrait<T, at, L>> { using type = T; };
template <class T> using PrimT = typename ElementOf_<T>::type;

// A flat layout: a tuple of sizes and a tuple of strides.
template <class Sizes, class Steps> struct Layout {
    Sizes sizes_;
    Steps steps_;
    constexpr const Sizes& GetShape() const { return sizes_; }
    constexpr const Steps& GetStride() const { return steps_; }
    template <size_t axis = 0, class At> constexpr int64_t operator()(const At& at) const
    {
        if constexpr (axis == std::tuple_size<At>::value) return 0;
        else return int64_t(std::get<axis>(at)) * std::get<axis>(steps_) + operator()<axis + 1>(at);
    }
};
template <class Sizes, class Steps> constexpr Layout<Sizes, Steps> MakeLayout(const Sizes& sizes, const Steps& steps)
{
    return {sizes, steps};
}

struct ShapeInfo {
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[8], originalShape[8];
    DataFormat dataFormat = DataFormat::ND;
};
inline uint64_t GetShapeSize(const ShapeInfo& info)
{
    uint64_t size = 1;
    for (int i = 0; i < info.shapeDim; ++i) size *= info.shape[i];
    return size;
}

// An address that a kernel fills in by hand, for `LocalTensor::SetAddr`.
struct TBuffAddr {
    uint32_t dataLen = 0, bufferAddr = 0;
    uint8_t* bufferHandle = nullptr;
    // The SDK leaves it unset, so an address that is given no position lies in no known memory.
    uint8_t logicPos;
};

// What a `LocalTensor` shows as its `address_`. The first two members are the tensor's own cells:
// one with a bare address has no end, and keeps its position there.
struct TensorAddress_ {
    __ubuf__ void* bufferAddr = nullptr;
    int64_t logicPos = -1;
    uint32_t dataLen = 0;
    operator TBuffAddr() const { return __ascendlint_buffer_address(bufferAddr); }
};
template <class Pair> inline TBuffAddr __ascendlint_address_and_length(const Pair& slot)
{
    return {Std::get<1>(slot), Std::get<0>(slot)};
}

template <class T, char symbol> struct TensorExpression_;
#ifdef ASCENDC_CPU_DEBUG
constexpr bool isCpuDebug_ = true;
#else
constexpr bool isCpuDebug_ = false;
#endif
template <class T> struct LocalTensor {
    using PrimType = PrimT<T>;
    __ubuf__ void* at_ = nullptr;
    int64_t end_ = -1;  // Where it ends in its allocation, if that is before the allocation's end.
    template <class U, char symbol> void operator=(const TensorExpression_<U, symbol>& value) { value.Into(*this); }
    void Print(uint32_t length = 0) const { __ascendlint_expect_chip(isCpuDebug_, "Print of a tensor exists only when ASCENDC_CPU_DEBUG is set"); }
    template <class Name> int32_t ToFile(const Name& file) const
    {
        __ascendlint_expect_chip(isCpuDebug_, "ToFile of a tensor exists only when ASCENDC_CPU_DEBUG is set");
        return 0;
    }
};

// `dst = a + b` is one vector call over whole tensors. `l` and `g` stand for <= and >=.
template <class T, char symbol> struct TensorExpression_ {
    LocalTensor<T> left, right;
    template <class U> void Into(const LocalTensor<U>& dst) const
    {
        if constexpr (symbol == '+') Add(dst, left, right, dst.GetSize());
        else if constexpr (symbol == '-') Sub(dst, left, right, dst.GetSize());
        else if constexpr (symbol == '*') Mul(dst, left, right, dst.GetSize());
        else if constexpr (symbol == '/') Div(dst, left, right, dst.GetSize());
        else if constexpr (symbol == '&') And(dst, left, right, dst.GetSize());
        else if constexpr (symbol == '|') Or(dst, left, right, dst.GetSize());
        else Compare(dst, left, right, mode, left.GetSize());
    }
    static constexpr CMPMODE mode = symbol == '<' ? CMPMODE::LT : symbol == '>' ? CMPMODE::GT : symbol == '=' ? CMPMODE::EQ
                                  : symbol == 'l' ? CMPMODE::LE : symbol == 'g' ? CMPMODE::GE : CMPMODE::NE;
};
#define __ASCENDLINT_OPERATOR(written, symbol) \
    template <class T> TensorExpression_<T, symbol> operator written(const LocalTensor<T>& a, const LocalTensor<T>& b) \
    { return {a, b}; }
__ASCENDLINT_OPERATOR(+, '+') __ASCENDLINT_OPERATOR(-, '-') __ASCENDLINT_OPERATOR(*, '*') __ASCENDLINT_OPERATOR(/, '/')
__ASCENDLINT_OPERATOR(&, '&') __ASCENDLINT_OPERATOR(|, '|') __ASCENDLINT_OPERATOR(<, '<') __ASCENDLINT_OPERATOR(>, '>')
__ASCENDLINT_OPERATOR(==, '=') __ASCENDLINT_OPERATOR(!=, '!') __ASCENDLINT_OPERATOR(<=, 'l') __ASCENDLINT_OPERATOR(>=, 'g')

template <class T> struct GlobalTensor {
    using PrimType = PrimT<T>;
    void* at_ = nullptr;
};
template <class T> struct MrgSortSrcList { LocalTensor<T> src1, src2, src3, src4; };
template <Hardware memory = Hardware::UB> struct LocalMemAllocator { int64_t next_ = 0; };

struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};
constexpr TQueConfig GetTQueConfig(bool nd2nz, bool nz2nd, bool group, uint32_t length, uint32_t number,
                                   uint32_t consumers, const TPosition* consumer, bool staticIds, bool loop = false)
{
    return {nd2nz, nz2nd, group, length, number, consumers, {}, staticIds, loop};
}
#define __ASCENDLINT_QUEUE(Name) \
    void* at_ = nullptr; \
    int32_t id_ = -1; \
    int64_t missed_ = 0; \
    Name(const Name& other) { *this = other; } \
    Name& operator=(const Name& other) \
    { \
        at_ = other.at_, id_ = other.id_, missed_ = other.missed_; \
        __ascendlint_copy_queue(*this, other); \
        return *this; \
    }
template <TPosition from, TPosition to, int32_t depth, auto mask = 0> struct TQueBind {
    __ASCENDLINT_QUEUE(TQueBind)
};
template <TPosition at, int32_t depth, auto mask = 0> struct TQue {
    __ASCENDLINT_QUEUE(TQue)
};
template <TPosition from, int32_t depth = 1, auto mask = 0> using TSCM = TQueBind<from, TPosition::TSCM, depth, mask>;
template <TPosition at = TPosition::LCM> struct TBuf { void* at_ = nullptr; };
template <TPosition at, uint32_t ids = 4> struct TBufPool {
    static constexpr TPosition poolPos = at;
    int64_t start_ = 0, next_ = 0, length_ = 0;
    int32_t id_ = -1;
};
// A kernel's own pool: see sdk/models/custom_pools.py.
#define EXTERN_IMPL_BUFPOOL(Name, at, ids) \
public: \
    static constexpr AscendC::TPosition poolPos = at; \
    AscendC::TBufPool<at, ids> pool_; \
    uint8_t handles_ = 0; \
    void Init() {} \
    void Reset() { pool_.Reset(), handles_ = 0; } \
    AscendC::TBufHandle GetBufHandle(uint8_t offset) \
    { \
        __ascendlint_expect(offset <= ids, "GetBufHandle: the pool's type allows fewer buffers"); \
        return nullptr; \
    } \
    uint32_t GetCurAddr() { return pool_.start_ + pool_.next_; } \
    void SetCurAddr(uint32_t address) { pool_.next_ = address - pool_.start_; } \
    uint8_t GetCurBufSize() { return handles_; } \
    void SetCurBufSize(uint8_t count) { handles_ = count; }
template <class Pool, class Queue> void __ascendlint_carve(Pool* own, Queue& que, int64_t slots, int64_t address, int64_t length)
{
    int64_t next = own->pool_.next_;
    own->SetCurAddr(address);
    own->pool_.InitBuffer(que, slots, length);
    own->pool_.next_ = next;
}
struct TPipe {};
struct CheckLocalMemoryIAParam {
    uint8_t enableBit = 0;
    uint32_t startAddr = 0, endAddr = 0;
    bool isScalarRead = false, isScalarWrite = false, isVectorRead = false, isVectorWrite = false;
    bool isMteRead = false, isMteWrite = false, isEnable = false;
    uint32_t reserved = 0;
};
template <pipe_t from, pipe_t to> struct TQueSync {};
struct Mutex {};
struct AscendCUtils {
    static constexpr int32_t GetC0Size() { return 32; }
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
    static int64_t GetRsvdCnt() { return get_rsvd_cnt(); }
    static constexpr int32_t GetC0Count(int32_t elementBytes) { return 32 / elementBytes; }
};

template <class T> struct TensorDesc {
    void* at_ = nullptr;
    uint64_t* shape_ = nullptr;
    uint64_t rank_ = 0, index_ = 0;
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() { return rank_; }
    uint64_t GetIndex() { return index_; }
    uint64_t GetShape(uint32_t axis) { return shape_[axis]; }
    __gm__ T* GetDataPtr() { return (__gm__ T*)at_; }
    GlobalTensor<T> GetDataObj()
    {
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(GetDataPtr());
        return tensor;
    }
};
struct ListTensorDesc { void* at_ = nullptr; };

}
