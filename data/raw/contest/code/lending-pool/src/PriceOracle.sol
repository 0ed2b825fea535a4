// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IPriceFeed {
    function decimals() external view returns (uint8);
    function latestRoundData()
        external
        view
        returns (uint80 roundId, int256 answer, uint256 startedAt, uint256 updatedAt, uint80 answeredIn);
}

/// @notice The dollar price of ETH, scaled to 18 decimals.
contract PriceOracle {
    address public governor;
    address public pendingGovernor;
    IPriceFeed public feed;
    uint256 public scale;
    string public description = "ETH / USD";

    event FeedChanged(address indexed feed);
    event GovernorProposed(address indexed candidate);
    event GovernorChanged(address indexed governor);

    constructor(IPriceFeed initial) {
        governor = msg.sender;
        _useFeed(initial);
    }

    function proposeGovernor(address candidate) external {
        require(msg.sender == governor, "not governor");
        require(candidate != address(0), "zero address");
        pendingGovernor = candidate;
        emit GovernorProposed(candidate);
    }

    function acceptGovernor() external {
        require(msg.sender == pendingGovernor, "not proposed");
        governor = msg.sender;
        delete pendingGovernor;
        emit GovernorChanged(msg.sender);
    }

    function setFeed(IPriceFeed next) external {
        require(tx.origin == governor, "not governor");
        _useFeed(next);
    }

    function price() external view returns (uint256) {
        (, int256 answer,,,) = feed.latestRoundData();
        require(answer > 0, "bad price");
        return uint256(answer) * scale;
    }

    function _useFeed(IPriceFeed next) private {
        uint8 decimals = next.decimals();
        require(decimals <= 18, "bad decimals");
        feed = next;
        scale = 10 ** (18 - decimals);
        emit FeedChanged(address(next));
    }
}
