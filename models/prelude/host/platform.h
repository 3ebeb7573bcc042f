// The chip as host code sees it. Its figures are in `models/targets/`.

enum class NpuArch : uint32_t {
    DAV_1001 = 1001, DAV_1002 = 1002, DAV_2002 = 2002, DAV_2102 = 2102, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3003 = 3003,
    DAV_3004 = 3004, DAV_3102 = 3102, DAV_3113 = 3113, DAV_3505 = 3505, DAV_3510 = 3510, DAV_5102 = 5102, DAV_RESV = 0xFFFF
};

uint64_t __chip_figure(const char* name);

namespace fe {
enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
struct PlatFormInfos {
    uint32_t GetCoreNum() const { return __chip_figure("cores"); }
    uint32_t GetCoreNumByType(const std::string& type) const { return __chip_figure(type == "VectorCore" ? "cores" : "cube_cores"); }
    uint64_t __memory(int type, bool is_whole) const;
    void GetLocalMemSize(LocalMemType type, uint64_t& size) const { size = __memory(int(type), true); }
    std::string __setting(const std::string& label, const std::string& key) const;
    bool GetPlatformRes(const std::string& label, const std::string& key, std::string& value) const 
    {
        value = __setting(label, key);
        return value.__is_set();
    }
    bool GetPlatformResWithLock(const std::string& label, const std::string& key, std::string& value) const { return GetPlatformRes(label, key, value); }
};
PlatFormInfos __platform;

// What `InferShape` asks, since its context has no platform.
struct PlatformInfo { struct { std::string short_soc_version; } str_info; };
struct OptionalInfo {};
struct PlatformInfoManager {
    static PlatformInfoManager Instance() { return {}; }
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo&) const
    {
        return !__platform.GetPlatformRes("version", "Short_SoC_version", info.str_info.short_soc_version);
    }
};
} // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_55, ASCEND910_95 = ASCEND950, AS31XM1, ASCEND031,
    ASCEND035, ASCEND310, ASCEND610, ASCEND610Lite, ASCEND910_93, BS9SX1A, BS9SX2A, HI3796CV300CS, HI3796CV300ES, MC61AM21A,
    MC62, MC62CM12A = MC62, SD3403, KIRINX90, KIRIN9030, MC32DM11A, ASCEND350, RESERVED_VERSION = 99999
};

struct PlatformAscendC {
    uint32_t reserved = 0;
    PlatformAscendC(const fe::PlatFormInfos*) {}
    uint32_t GetCoreNum() const;
    uint32_t GetCoreNumAiv() const;
    uint32_t GetCoreNumAic() const;
    uint32_t GetCoreNumVector() const;
    uint32_t GetVecRegLen() const;
    uint32_t GetLibApiWorkSpaceSize() const;
    uint32_t GetResCubeGroupWorkSpaceSize() const { return GetSocVersion() == SocVersion::ASCEND910B ? 1 << 20 : -1; }
    uint32_t GetResGroupBarrierWorkSpaceSize() const { return GetResCubeGroupWorkSpaceSize(); }
    SocVersion GetSocVersion() const;
    NpuArch GetCurNpuArch() const;
    void GetCoreMemBw(CoreMemType, uint64_t& bandwidth) const { bandwidth = __chip_figure("bandwidth"); }
    void ReserveLocalMemory(ReservedSize size) { reserved = 8192 << int(size); }
    void GetCoreMemSize(CoreMemType type, uint64_t& size) const
    {
        size = fe::__platform.__memory(int(type), false) - (type == CoreMemType::UB ? reserved : 0);
    }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const
    {
        if (cubes == 0 || cubes > vectors) return slices;
        const uint32_t ratio = vectors / cubes, blocks = (slices + ratio - 1) / ratio;
        return ratio == 2 && blocks > cubes ? 0 : blocks;
    }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const { return CalcTschNumBlocks(slices, cubes, vectors); }
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* = nullptr)
    {
        static PlatformAscendC only(nullptr);
        return &only;
    }
};

} // namespace platform_ascendc
