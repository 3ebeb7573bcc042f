// The Hccl and Hcomm objects. Their methods are in models/api/objects.toml.

namespace AscendC {

using HcclHandle = int8_t;
using ChannelHandle = uint64_t;
constexpr HcclHandle INVALID_HANDLE_ID = -1;
constexpr int32_t HCCL_SUCCESS = 0, HCCL_FAILED = -1, HCCL_MAX_HANDLE_ID = 63;
constexpr uint32_t HCCL_GROUP_ID_0 = 0, HCCL_MAX_RANK_NUM = 32;

enum HcclServerType { HCCL_SERVER_TYPE_AICPU, HCCL_SERVER_TYPE_CCU = 5, HCCL_SERVER_TYPE_END };
enum HcclReduceOp { HCCL_REDUCE_SUM, HCCL_REDUCE_PROD, HCCL_REDUCE_MAX, HCCL_REDUCE_MIN, HCCL_REDUCE_RESERVED };
enum HcclDataType {
    HCCL_DATA_TYPE_INT8, HCCL_DATA_TYPE_INT16, HCCL_DATA_TYPE_INT32, HCCL_DATA_TYPE_FP16, HCCL_DATA_TYPE_FP32,
    HCCL_DATA_TYPE_INT64, HCCL_DATA_TYPE_UINT64, HCCL_DATA_TYPE_UINT8, HCCL_DATA_TYPE_UINT16,
    HCCL_DATA_TYPE_UINT32, HCCL_DATA_TYPE_FP64, HCCL_DATA_TYPE_BFP16, HCCL_DATA_TYPE_INT128,
    HCCL_DATA_TYPE_HIF8 = 14, HCCL_DATA_TYPE_FP8E4M3, HCCL_DATA_TYPE_FP8E5M2, HCCL_DATA_TYPE_FP8E8M0,
    HCCL_DATA_TYPE_RESERVED
};
enum class CoreType : uint8_t { DEFAULT, ON_AIV, ON_AIC };
enum class ScopeType : uint8_t { ALL, QUEUE, BLOCK };
enum CommProtocol { COMM_PROTOCOL_HCCS, COMM_PROTOCOL_ROCE, COMM_PROTOCOL_UBC_CTP = 4, COMM_PROTOCOL_UBC_TP };
struct HcclServerConfig { CoreType type; int64_t blockId; };

struct HcclCombineOpParam {
    uint64_t workSpace, workSpaceSize;
    uint32_t rankId, rankNum;
    uint64_t winSize, windowsIn[HCCL_MAX_RANK_NUM], windowsOut[HCCL_MAX_RANK_NUM];
};

namespace HcclContextDef {
struct HcclRankRelationResV2 { uint32_t remoteUsrRankId, remoteWorldRank; uint64_t windowsIn, windowsOut, windowsExp; };
}

template <HcclServerType server = HCCL_SERVER_TYPE_AICPU, const auto&... config> struct Hccl {};
template <CommProtocol protocol = COMM_PROTOCOL_UBC_CTP> struct Hcomm {};

}
