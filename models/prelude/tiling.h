// The SDK's tiling structs. `internal_` stands for fields that only the SDK reads.

struct TCubeTiling {
    int32_t usedCoreNum, M, N, Ka, Kb, singleCoreM, singleCoreN, singleCoreK, baseM, baseN, baseK;
    int32_t depthA1, depthB1, stepM, stepN, isBias, transLength, iterateOrder, shareMode, shareL1Size;
    int32_t shareL0CSize, shareUbSize, batchM, batchN, singleBatchM, singleBatchN, stepKa, stepKb;
    int32_t depthAL1CacheUB, depthBL1CacheUB, dbL0A, dbL0B, dbL0C, ALayoutInfoB, ALayoutInfoS;
    int32_t ALayoutInfoN, ALayoutInfoG, ALayoutInfoD, BLayoutInfoB, BLayoutInfoS, BLayoutInfoN;
    int32_t BLayoutInfoG, BLayoutInfoD, CLayoutInfoB, CLayoutInfoS1, CLayoutInfoN, CLayoutInfoG;
    int32_t CLayoutInfoS2, BatchNum, mxTypePara;
};
struct SoftMaxTiling {
    uint32_t srcM, srcK, srcSize, outMaxM, outMaxK, outMaxSize, splitM, splitK, splitSize, reduceM;
    uint32_t reduceK, reduceSize, rangeM, tailM, tailSplitSize, tailReduceSize;
};
struct LogSoftMaxTiling {
    uint32_t srcM, srcK, srcSize, outMaxM, outMaxK, outMaxSize, splitM, splitK, splitSize, reduceM;
    uint32_t reduceK, reduceSize, rangeM, tailM, tailSplitSize, tailReduceSize;
};
struct LayerNormTiling {
    uint32_t bLength, sLength, hLength, originalHLength, inputXSize, meanVarSize, numberOfTmpBuf;
    uint32_t meanTmpTensorPos, meanTmpTensorSize, varianceTmpTensorPos, varianceTmpTensorSize;
    uint32_t tmpBufSize, oneTmpSize, firstTmpStartPos, secondTmpStartPos, thirdTmpStartPos, loopRound;
    uint32_t inputRoundSize, inputTailSize, inputTailPos, meanVarRoundSize, meanVarTailSize;
    uint32_t meanVarTailPos, bshCurLength, bsCurLength;
    float lastDimValueBack;
};
struct DeepNormTiling {
    uint32_t bLength, sLength, hLength, originalHLength, inputXSize, meanVarSize, numberOfTmpBuf;
    uint32_t meanTmpTensorPos, meanTmpTensorSize, varianceTmpTensorPos, varianceTmpTensorSize;
    uint32_t tmpBufSize, oneTmpSize, firstTmpStartPos, secondTmpStartPos, thirdTmpStartPos, loopRound;
    uint32_t inputRoundSize, inputTailSize, inputTailPos, meanVarRoundSize, meanVarTailSize;
    uint32_t meanVarTailPos, bshCurLength, bsCurLength;
    float lastDimValueBack;
};
struct GroupNormTiling {
    uint32_t n, c, hw, g, d, hwAlignSize, dhwAlignSize, inputXSize, meanVarSize, numberOfTmpBuf;
    uint32_t meanTmpTensorPos, meanTmpTensorSize, varianceTmpTensorPos, varianceTmpTensorSize;
    uint32_t tmpBufSize, oneTmpSize, firstTmpStartPos, secondTmpStartPos, thirdTmpStartPos, loopRound;
    uint32_t inputRoundSize, inputTailSize, inputTailPos, meanVarRoundSize, meanVarTailSize;
    uint32_t meanVarTailPos, bshCurLength, bsCurLength;
    float factor;
    bool smallShape;
};
struct LayerNormSeparateTiling {
    uint32_t aLength, rLength, halfAddRepeatTimes, rHeadLength;
    float k2Rec, k2RRec;
    uint32_t inputXSize, meanVarSize, numberOfTmpBuf, varianceTmpTensorPos, varianceTmpTensorSize;
    uint32_t tmpBufSize, oneTmpSize, firstTmpStartPos, secondTmpStartPos, thirdTmpStartPos, loopRound;
    uint32_t inputRoundSize, inputTailSize, inputTailPos, meanVarRoundSize, meanVarTailSize;
    uint32_t meanVarTailPos, arCurLength, aCurLength;
    float rValueBack;
};
struct RmsNormTiling {
    uint32_t bLength, sLength, hLength, originalHLength;
    float reciprocalOfHLength;
    uint32_t mainBshLength, mainBsLength, mainBsLengthAlign, loopRound, inputTailPos, tailBshLength;
    uint32_t tailBsLength;
};
struct BatchNormTiling {
    uint32_t originalBLength, meanVarSize, meanTmpTensorPos, varianceTmpTensorPos, tmpBufSize;
    uint32_t oneTmpSize, firstTmpStartPos, secondTmpStartPos, thirdTmpStartPos, loopRound;
    uint32_t inputTailSize, inputTailPos, meanVarTailSize, meanVarTailPos, bshCurLength, shCurLength;
    float firstDimValueBack;
    uint32_t castHalfRepStride, shCurLengthBlockNum, castHalfOutRepStride;
};
struct LayerNormGradTiling {
    uint32_t stackBufferSize, bLength, sLength, hLength, originalHLength, oneCalSize, nohCalSize;
    uint32_t loopNum, tailSize, nohTailSize, internal_[20];
};
struct LayerNormGradBetaTiling {
    uint32_t stackBufferSize, bLength, sLength, hLength, originalHLength, bshLength, bsLength;
    uint32_t oneCalSize, numberOfTmpBuf, loopRound, inputTailSize, inputTailPos, bsTailSize, bshCurLength;
    uint32_t bsCurLength, gammaTempTensorPos, betaTempTensorPos, inputDyTmpTensorPos;
    uint32_t resForGammaTmpTensorPos, reserved;
};
struct TopkTiling {
    int32_t tmpLocalSize, allDataSize, innerDataSize;
    uint32_t sortRepeat;
    int32_t mrgSortRepeat, kAlignFourBytes, kAlignTwoBytes, maskOffset;
    int32_t maskVreducev2FourBytes, maskVreducev2TwoBytes, mrgSortSrc1offset, mrgSortSrc2offset, mrgSortSrc3offset;
    int32_t mrgSortTwoQueueSrc1Offset, mrgFourQueueTailPara1, mrgFourQueueTailPara2, srcIndexOffset;
    uint32_t copyUbToUbBlockCount;
    int32_t topkMrgSrc1MaskSizeOffset, topkNSmallSrcIndexOffset;
    uint32_t vreduceValMask0, vreduceValMask1, vreduceIdxMask0, vreduceIdxMask1, internal_[4];
};
struct PadTiling {
    uint32_t srcHeight, srcWidth, srcOriWidth, internal_[23];
};
struct UnPadTiling {
    uint32_t srcHeight, srcWidth, internal_[6];
};
struct ConfusionTransposeTiling {
    uint32_t param0, param1, param2, param3, param4, param5, param6, param7, param8, param9, param10;
    uint32_t param11, param12, param13, param14, param15, param16, param17;
};
struct Mc2InitTiling {
    uint8_t reserved[64];
};
struct Mc2CcTiling {
    uint8_t reserved[280];
};
struct Mc2ServerCfg {
    uint32_t version;
    uint8_t debugMode, sendArgIndex, recvArgIndex, commOutArgIndex, reserved[8];
};
struct Mc2HcommCfg {
    uint8_t reserved[280];
};

namespace AscendC::tiling {
using ::TCubeTiling;
using ::SoftMaxTiling;
using ::LogSoftMaxTiling;
using ::LayerNormTiling;
using ::DeepNormTiling;
using ::GroupNormTiling;
using ::LayerNormSeparateTiling;
using ::RmsNormTiling;
using ::BatchNormTiling;
using ::LayerNormGradTiling;
using ::LayerNormGradBetaTiling;
using ::TopkTiling;
using ::PadTiling;
using ::UnPadTiling;
using ::ConfusionTransposeTiling;
using ::Mc2InitTiling;
using ::Mc2CcTiling;
using ::Mc2ServerCfg;
using ::Mc2HcommCfg;
}
