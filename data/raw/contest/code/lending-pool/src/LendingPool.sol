// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IAsset {
    function balanceOf(address account) external view returns (uint256);
    function transfer(address to, uint256 amount) external returns (bool);
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

interface IOracle {
    function price() external view returns (uint256);
}

/// @notice Lends a dollar token against ETH. The token has 18 decimals, no fees and no hooks.
contract LendingPool {
    uint256 public constant LTV_BPS = 7500;
    uint256 public constant BONUS_BPS = 500;

    address public immutable owner;
    IAsset public immutable asset;
    IOracle public immutable oracle;
    bool public paused;
    uint256 public ratePerSecond = 1.5e9;
    uint256 public index = 1e18;
    uint256 public lastAccrual;
    uint256 public totalShares;
    uint256 public totalUnits;

    mapping(address => uint256) public shares;
    mapping(address => uint256) public collateral;
    mapping(address => uint256) public debtUnits;

    event Liquidated(address indexed account, uint256 repaid, uint256 seized);
    event RateChanged(uint256 rate);
    event PauseChanged(bool paused);

    modifier onlyOwner() {
        require(msg.sender == owner, "not owner");
        _;
    }

    modifier whenActive() {
        require(!paused, "paused");
        _;
    }

    modifier accrues() {
        index += index * ratePerSecond * (block.timestamp - lastAccrual) / 1e18;
        lastAccrual = block.timestamp;
        _;
    }

    constructor(IAsset asset_, IOracle oracle_) {
        owner = msg.sender;
        asset = asset_;
        oracle = oracle_;
        lastAccrual = block.timestamp;
    }

    function supply(uint256 amount) external whenActive accrues {
        uint256 minted = totalShares == 0 ? amount : amount * totalShares / totalAssets();
        shares[msg.sender] += minted;
        totalShares += minted;
        require(asset.transferFrom(msg.sender, address(this), amount), "transfer failed");
    }

    function redeem(uint256 burned) external accrues {
        uint256 amount = burned * totalAssets() / totalShares;
        shares[msg.sender] -= burned;
        totalShares -= burned;
        require(asset.transfer(msg.sender, amount), "transfer failed");
    }

    function addCollateral() external payable whenActive {
        collateral[msg.sender] += msg.value;
    }

    function removeCollateral(uint256 amount) external whenActive accrues {
        require(healthy(msg.sender), "unhealthy");
        collateral[msg.sender] -= amount;
        (bool ok,) = msg.sender.call{value: amount}("");
        require(ok, "send failed");
    }

    function borrow(uint256 amount) external whenActive accrues {
        uint256 units = (amount * 1e18 + index - 1) / index;
        debtUnits[msg.sender] += units;
        totalUnits += units;
        require(healthy(msg.sender), "unhealthy");
        require(asset.transfer(msg.sender, amount), "transfer failed");
    }

    function repay(uint256 units) external whenActive accrues {
        uint256 amount = _reduceDebt(msg.sender, units);
        asset.transferFrom(msg.sender, address(this), amount);
    }

    function liquidate(address account, uint256 units) external accrues {
        require(!healthy(account), "healthy");
        uint256 amount = _reduceDebt(account, units);
        uint256 seized = amount * (10_000 + BONUS_BPS) * 1e14 / oracle.price();
        collateral[account] -= seized;
        emit Liquidated(account, amount, seized);
        require(asset.transferFrom(msg.sender, address(this), amount), "transfer failed");
        (bool ok,) = msg.sender.call{value: seized}("");
        require(ok, "send failed");
    }

    function setRate(uint256 rate) external onlyOwner {
        require(rate <= 1e10, "too high");
        ratePerSecond = rate;
        emit RateChanged(rate);
    }

    function setPaused(bool value) external onlyOwner {
        paused = value;
        emit PauseChanged(value);
    }

    function totalAssets() public view returns (uint256) {
        return asset.balanceOf(address(this)) + totalUnits * index / 1e18;
    }

    function healthy(address account) public view returns (bool) {
        return debtUnits[account] * index * 10_000 <= collateral[account] * oracle.price() * LTV_BPS;
    }

    function _reduceDebt(address account, uint256 units) private returns (uint256) {
        debtUnits[account] -= units;
        totalUnits -= units;
        return (units * index + 1e18 - 1) / 1e18;
    }
}
