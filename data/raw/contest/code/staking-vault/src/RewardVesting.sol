// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IVestedToken {
    function transfer(address to, uint256 amount) external returns (bool);
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

/// @notice Token grants that vest linearly, second by second.
contract RewardVesting {
    struct Grant {
        uint256 total;
        uint256 released;
        uint256 start;
        uint256 duration;
    }

    IVestedToken public immutable token;
    address public admin;
    mapping(address => Grant) public grants;

    event Granted(address indexed account, uint256 total, uint256 duration);
    event Released(address indexed account, uint256 amount);
    event Revoked(address indexed account, uint256 returned);
    event AdminChanged(address indexed admin);

    modifier onlyAdmin() {
        require(msg.sender == admin, "not admin");
        _;
    }

    constructor(IVestedToken token_) {
        token = token_;
        admin = msg.sender;
    }

    function setAdmin(address next) external onlyAdmin {
        admin = next;
        emit AdminChanged(next);
    }

    function grant(address account, uint256 total, uint256 duration) external onlyAdmin {
        require(account != address(0) && total > 0 && duration > 0, "bad grant");
        require(grants[account].total == grants[account].released, "grant active");
        grants[account] = Grant(total, 0, block.timestamp, duration);
        emit Granted(account, total, duration);
        require(token.transferFrom(msg.sender, address(this), total), "transfer failed");
    }

    function release() external {
        uint256 amount = vested(msg.sender) - grants[msg.sender].released;
        grants[msg.sender].released += amount;
        emit Released(msg.sender, amount);
        require(token.transfer(msg.sender, amount), "transfer failed");
    }

    /// @notice End a grant and return its unvested part to the admin.
    function revoke(address account) external onlyAdmin {
        uint256 returned = grants[account].total - grants[account].released;
        delete grants[account];
        emit Revoked(account, returned);
        require(token.transfer(msg.sender, returned), "transfer failed");
    }

    function vested(address account) public view returns (uint256) {
        Grant memory g = grants[account];
        uint256 elapsed = block.timestamp - g.start;
        if (elapsed >= g.duration) return g.total;
        return elapsed / g.duration * g.total;
    }
}
